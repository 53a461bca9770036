import math
from functools import partial

from gradwidget.fixes.builders.non_scalar_backward import reduce
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Repair, Rule, Spot, Stage, errors


def check(facts: Facts) -> Diagnoses:
    failure, backward = facts.failure, facts.failed_pass
    if facts.error is not errors.NON_SCALAR or failure is None or backward is None:
        return
    name = facts.names.loss(backward)
    root = facts.trace.ops.get(backward.roots[0]) if backward.roots else None
    title = f"`{name}` has {math.prod(backward.shape):,} elements, and backward needs one number"
    what = f"`{name}` has the shape {list(backward.shape)}, so there is one gradient for each of its elements."
    trains = backward.accumulates and any(map(facts.is_a_weight, backward.reached | facts.timeline.held))
    fix = f"Reduce it first: `{name}.mean()` for a loss, or `{name}.sum()` for the derivative of each sample."
    patch: Repair | None = partial(reduce, backward, ".mean()" if trains else ".sum()")
    if "real scalar" in failure.message:
        title = f"`{name}` is complex, and backward needs a real number"
        what = "A complex loss has no direction of descent."
        fix, patch = f"Make it real first, for example with `{name}.abs()`.", None
    elif "Mismatch" in failure.message:
        title = f"The gradient passed to backward does not have the shape of `{name}`"
        fix, patch = f"Pass `torch.ones_like({name})`, or reduce `{name}` to one number and pass nothing.", None
    yield Diagnosis(
        title=title,
        details=what,
        fix=fix,
        patch=patch,
        site=failure.place.site,
        label=f"starts from the shape {list(backward.shape)}",
        related=[(root.place.site if root and root.name != "input" else None, "made here")],
        severity="error",
        spot=Spot(backward, [0]),
    )


RULE = Rule(
    code="non-scalar-backward",
    group="autograd_api",
    stage=Stage.GRAPH,
    check=check,
    summary="Backward is started from a tensor of several elements.",
    why="`.grad` holds the derivative of one number. For several, PyTorch would have to be told how to weigh them, "
    "and it does not guess.",
    rule_of_thumb="A loss is one number: finish with `.mean()` or `.sum()`.",
    messages=[errors.NON_SCALAR],
    example="""
        net = nn.Linear(3, 1)
      - loss = net(torch.randn(4, 3)).square()
      + loss = net(torch.randn(4, 3)).square().mean()
        loss.backward()
    """,
)
