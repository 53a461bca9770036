import ast

from gradwidget.analysis import errors, failure
from gradwidget.analysis.training.grad_history import GradRead
from gradwidget.data.trace import Site
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage


def check(facts: Facts) -> Diagnoses:
    own = [
        each for each in facts.grads.reads if each.op.place.direct and facts.trace.ops[each.op.inputs[0]].requires_grad
    ]
    served = {each.leaf for each in own if not each.is_empty and each.op.value_kind != "nothing"}
    empty: dict[Site | None, list[GradRead]] = {}
    for each in own:
        if each.is_empty:
            empty.setdefault(each.op.place.site, []).append(each)
    for site, reads in empty.items():
        read, leaf, _, clear = reads[-1]
        raised = failure.raised_on(facts.trace, facts.routes, read)
        gets_one = any(norm for _, norm in facts.timeline.norms.get(leaf, ()))
        if facts.timeline.completed and not gets_one:
            continue  # it never gets a gradient at all, and another rule says why
        if not raised and (leaf in served or _only_tests_for_none(facts, site)):
            continue
        is_repeated = clear or (gets_one and facts.trace.iterations > 1 and len(reads) > 1)
        name = facts.code.expression(site) or f"{facts.names.leaf(leaf)}.grad"
        later = facts.flow.pass_after(read.id)
        finds = "None" if read.value_kind == "nothing" else "zeros"
        yield Diagnosis(
            title=f"`{name}` is read after `zero_grad`" if clear else f"`{name}` is read before any backward",
            details=f"{'The gradient has just been cleared' if clear else 'No backward pass has filled it in yet'}, "
            f"so this line finds {finds}.",
            fix="Read it after `backward()` and before the next `zero_grad()`. Use `.clone()` to keep it longer.",
            site=site,
            label=f"finds {finds}",
            related=[
                (clear.place.site if clear else None, "clears it"),
                (later.place.site if later and not clear else None, "fills it in only here"),
            ],
            severity="error" if raised else "warning" if is_repeated else "note",
            symptom=f"`{name}` is {finds}.",
            concerns=[each.leaf for each in reads],
        )


def _only_tests_for_none(facts: Facts, site: Site | None) -> bool:
    """`assert p.grad is None` expects what it finds, and so does a guard around clearing it."""
    node = facts.code.node_at(site) if site else None
    if node is None or not isinstance(facts.code.parent(node), ast.Compare):
        return False
    around = ast.walk(facts.code.statement(node))
    uses = [each for each in around if getattr(each, "attr", "") == "grad" and each is not node]
    parents = [facts.code.parent(each) for each in uses if isinstance(getattr(each, "ctx", None), ast.Load)]
    return all(
        isinstance(each, ast.Compare) or getattr(each, "attr", "") in ("zero_", "data", "detach_") for each in parents
    )


RULE = Rule(
    code="grad-read-at-wrong-time",
    stage=Stage.SIDE_EFFECTS,
    check=check,
    summary="`.grad` is read before backward has filled it in, or after it was cleared.",
    why="`.grad` starts as None, backward fills it in, and `zero_grad()` sets it back to None. "
    "It holds a gradient only between the two.",
    rule_of_thumb="Look at gradients right after `backward()`.",
    messages=[errors.NONE_USED],
    example="""
        net = nn.Linear(3, 1)
        net(torch.randn(4, 3)).square().mean().backward()
      + print(net.weight.grad)
        net.zero_grad()
      - print(net.weight.grad)
    """,
)
