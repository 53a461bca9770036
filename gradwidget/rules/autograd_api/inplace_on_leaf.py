from functools import partial

from gradwidget.data.trace import Op, Place
from gradwidget.fixes.builders.inplace_on_leaf import without_grad
from gradwidget.fixes.calls import without_argument
from gradwidget.fixes.in_place import out_of_place
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Repair,
    Rule,
    Spot,
    Stage,
    call_sites,
    errors,
    raised_at,
)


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
        fix, patch = _remedy(facts, failure.place, leaf, operands)
        yield Diagnosis(
            title=f"`{name}` is changed in place, and it {relation} a leaf that requires grad",
            details=f"`{owner}` is a leaf: backward must deliver a gradient for the values that it holds. "
            "This line would overwrite them while grad mode is on.",
            fix=fix,
            patch=patch,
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
        patch=partial(out_of_place, earlier.place if earlier else failure.place),
        site=earlier.place.site if earlier else site,
        label="changes it in place",
        related=[(view.place.site if view else None, "the view is made here"), raised_at(facts)],
        severity="error",
    )


def _remedy(facts: Facts, place: Place, leaf: Op | None, operands: list[Op]) -> tuple[str, Repair | None]:
    """The line either sets a weight's values, or computes with a tensor that happens to be a leaf."""
    if not operands and not facts.guess.reads_a_gradient(place.site):
        # The line was not traced, and in a forward pass `no_grad` would hide the bug.
        fix = "If the line sets or updates the values, put it under `with torch.no_grad():`. If the loss should depend "
        return fix + "on what goes in here, write into a tensor that was made without `requires_grad=True`.", None
    is_an_update = any(op.id in facts.flow.from_gradient for op in operands)
    brings_a_graph = any(op.requires_grad and op.storage != operands[0].storage for op in operands[1:])
    is_a_weight = bool(leaf and leaf.leaf is not None and facts.is_a_weight(leaf.leaf))
    is_in_forward = any(site.function.endswith("forward") for site in place.stack) or place.module is not None
    if is_an_update or not (brings_a_graph or (is_in_forward and not is_a_weight)):
        fix = "To set or update the values, put the line under `with torch.no_grad():`. Prefer that to `.data`, which "
        return fix + "also works, but turns off the check that protects your gradients.", partial(without_grad, place)
    if is_a_weight:
        fix = "If the loss should depend on what goes in here, compute a new tensor and use that in place of the "
        return fix + "weight. If the line only sets the weight, put it under `with torch.no_grad():`.", None
    if leaf and leaf.name != "input" and facts.failed_op and facts.failed_op.name == "__setitem__" and brings_a_graph:
        fix = "Create the tensor without `requires_grad=True`: what you write into it brings its own graph along."
        return fix, partial(without_argument, leaf.place.site, "requires_grad")
    fix = f"This is part of the forward pass, so make a new tensor instead: {facts.code.out_of_place(place.site)}."
    return fix, partial(out_of_place, place)


RULE = Rule(
    code="inplace-on-leaf",
    group="autograd_api",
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
