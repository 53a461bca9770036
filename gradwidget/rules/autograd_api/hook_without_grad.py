from functools import partial

from gradwidget.analysis.graph import no_graph
from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.fixes.builders.hook_without_grad import guard
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage, errors


def check(facts: Facts) -> Diagnoses:
    if facts.error is not errors.NO_HOOK or facts.failure is None:
        return
    site, operands = facts.failure.place.site, facts.flow.operands(facts.failed_op)
    name = facts.code.operand(site) or "the tensor"
    root = operands[0].id if operands else None
    cause = no_graph.explain(facts.trace, facts.flow, facts.timeline, facts.cuts, root, None) if root else None
    because, origin = "Nothing that it was made from requires grad", None
    fix = f"To get its gradient, call `{name}.requires_grad_()` before the rest of the forward pass uses it."
    patch = None
    if isinstance(cause, BlockedGradient):
        patch = partial(guard, site) if cause.cut.switch and facts.trace.passes else None
        origin = cause.cut.site
        because = "It was computed with grad mode off" if cause.cut.switch else "It was cut from the graph on the way"
        fix = f"If this also runs in evaluation, guard it with `if {name}.requires_grad:`. Otherwise mend the cut."
    elif cause and cause.frozen:
        frozen = facts.trace.leaves[cause.frozen[0]].frozen
        because = f"It comes from {facts.names.frozen_group(cause.frozen)}, which is frozen"
        origin = frozen.site if frozen else None
    yield Diagnosis(
        title=f"`{name}` will never get a gradient, so there is nothing to hook",
        details=f"{because}, so backward will not pass through `{name}`.",
        fix=fix,
        patch=patch,
        site=site,
        label="asks to see a gradient",
        related=[(origin, "why it needs no gradient")],
        severity="error",
    )


RULE = Rule(
    code="hook-without-grad",
    group="autograd_api",
    stage=Stage.GRAPH,
    check=check,
    summary="A hook or `retain_grad` is put on a tensor that needs no gradient.",
    why="A tensor hook runs when backward computes that tensor's gradient. For a tensor outside the graph that never "
    "happens, so PyTorch refuses the hook.",
    rule_of_thumb="Hook only what has `requires_grad=True`; forward hooks also run during evaluation.",
    messages=[errors.NO_HOOK],
    example="""
        net, x = nn.Linear(3, 1).requires_grad_(False), torch.randn(4, 3)
      - out = net(x)
      + out = net(x.requires_grad_())
        out.register_hook(print)
    """,
)
