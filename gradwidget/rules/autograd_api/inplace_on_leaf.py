from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, call_sites, errors, raised_at


def check(facts: Facts) -> Diagnoses:
    failure = facts.failure
    if failure is None or facts.error not in (errors.LEAF_IN_PLACE, errors.VIEW_IN_PLACE):
        return
    operands, site = facts.flow.operands(facts.failed_op), failure.place.site
    name = facts.code.operand(site) or "the tensor"
    same_memory = [op for op in facts.trace.ops.values() if operands and op.storage == operands[0].storage]
    if facts.error is errors.LEAF_IN_PLACE:
        leaf = next((op for op in same_memory if op.leaf is not None and op.requires_grad), None)
        owner = facts.names.value(leaf) if leaf else name
        relation = "is a view of" if "a view of" in failure.message else "is"
        yield Diagnosis(
            title=f"`{name}` is changed in place, and it {relation} a leaf that requires grad",
            details=f"`{owner}` is a leaf: backward must deliver a gradient for the values that it holds. "
            "This line would overwrite them while grad mode is on.",
            fix="To set or update the values, put the line under `with torch.no_grad():`. If it is part of the "
            f"forward pass, make a new tensor instead: {facts.code.out_of_place(site)}. "
            "Prefer these to `.data`, which also works, but turns off the check that protects your gradients.",
            site=site,
            label="changes it in place",
            related=[
                (leaf.place.site if leaf and leaf.name != "input" else None, "became a leaf here"),
                *call_sites(failure.place.stack),
            ],
            severity="error",
            spot=Spot(leaves=[leaf.leaf] if leaf and leaf.leaf else [], mark="overwritten"),
        )
        return
    # PyTorch may notice only at the view's next use; the line to blame is then the write before it.
    storages = {op.storage for op in operands}
    writes = [op for op in facts.trace.ops.values() if op.writes and op.storage in storages]
    earlier = writes[-1] if writes and "has been modified" in failure.message else None
    view = operands[0] if operands and operands[0].name not in ("input", "alias") else None
    yield Diagnosis(
        title="A view that forbids it is changed in place",
        details="Views from `split`, `chunk`, `unbind` or a loop over a tensor, and those made under `no_grad` or by a "
        "custom Function, share memory with their source in a way that autograd cannot follow through a change.",
        fix=f"Make a new tensor instead: {facts.code.out_of_place(earlier.place.site if earlier else site)}.",
        site=earlier.place.site if earlier else site,
        label="changes it in place",
        related=[(view.place.site if view else None, "the view is made here"), raised_at(facts)],
        severity="error",
    )


RULE = Rule(
    code="inplace-on-leaf",
    stage=Stage.GRAPH,
    check=check,
    summary="A leaf that requires grad, or a view that forbids it, is changed in place.",
    why="An in-place operation under grad mode becomes part of the tensor's history. A leaf has none by definition: "
    "it is where gradients end. So PyTorch refuses the change.",
    rule_of_thumb="Change parameters under `torch.no_grad()`; in the forward pass, make new tensors.",
    messages=[errors.LEAF_IN_PLACE, errors.VIEW_IN_PLACE],
    example="""
        w = torch.ones(3, requires_grad=True)
        w.square().sum().backward()
      - w -= 0.1 * w.grad
      + with torch.no_grad():
      +     w -= 0.1 * w.grad
    """,
)
