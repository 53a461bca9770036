from dataclasses import replace
from functools import partial

from gradwidget.fixes.builders.missing_create_graph import repair
from gradwidget.rules._base import Diagnoses, Facts, Rule, Stage, errors
from gradwidget.rules.no_graph import _blocked


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "gradient"):
        if found.intended:
            continue
        happened = "This gradient was computed without `create_graph=True`, so it is plain numbers with no history."
        fix = "Pass `create_graph=True` to this call."
        if found.cut.op.name == "grad":
            fix = "Take the gradient with `torch.autograd.grad(output, inputs, create_graph=True)`, not from `.grad`."
        cause, patch = "A gradient taken without `create_graph=True`", partial(repair, found)
        diagnosis = _blocked.diagnose(facts, found, cause, happened, "its result has no graph", fix, patch)
        diagnosis = replace(
            diagnosis, not_a_fix="`retain_graph=True`. It keeps the old graph, and builds none for the gradient."
        )
        if facts.error is errors.SECOND_BACKWARD:
            diagnosis = replace(
                diagnosis, details=f"{happened} The call also freed the graph that the loss still needs."
            )
        yield diagnosis


RULE = Rule(
    code="missing-create-graph",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="A gradient is differentiated again, but no graph was recorded for it.",
    why="Backward is a computation too, and by default PyTorch does not record it. `create_graph=True` does, so that "
    "the gradient has a `grad_fn` and can be part of a loss.",
    rule_of_thumb="If a gradient goes into a loss or into another `autograd.grad`, take it with `create_graph=True`.",
    messages=[errors.NO_GRAPH, errors.SECOND_BACKWARD],
    causes=["zero-gradient"],  # the terms that are left, such as a boundary condition at 0, may move nothing
    example="""
        x = torch.linspace(0, 1, 5, requires_grad=True)
      - (slope,) = torch.autograd.grad(x.sin().sum(), x)
      + (slope,) = torch.autograd.grad(x.sin().sum(), x, create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), x)
    """,
)
