from dataclasses import replace
from functools import partial

from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass
from gradwidget.fixes.builders.zero_second_derivative import use_tanh
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors
from gradwidget.rules.no_graph import _blocked


def check(facts: Facts) -> Diagnoses:
    failed = facts.failed_pass
    is_constant = any(each.effect == "fatal" for each in _blocked.of_kind(facts, "constant"))
    if failed and (is_constant or (facts.error is errors.UNUSED_INPUT and facts.flow.is_second_derivative(failed))):
        diagnosis = _diagnose(facts, failed)
        diagnosis = replace(diagnosis, severity="error").adding(
            " The first derivative does not depend on the input, so autograd has nothing to follow.",
            fix=" If zero is the right answer, use zeros there.",
        )
        yield diagnosis
    for group in facts.timeline.by_line:
        last = group[-1]
        is_own = last.place.via == "grad" and not last.failed and not last.accumulates
        if is_own and not any(any(each.returned) for each in group) and facts.flow.is_second_derivative(last):
            diagnosis = _diagnose(facts, last)
            trains = any(each.id > last.id for each in facts.timeline.completed)
            diagnosis = replace(
                diagnosis, severity="warning" if trains or diagnosis.site != last.place.site else "note"
            )
            yield diagnosis


def _diagnose(facts: Facts, backward: BackwardPass) -> Diagnosis:
    first = facts.flow.pass_before(max(op.id for op in facts.flow.upstream(backward.roots) if op.name == "gradient"))
    kinks = [n for n, name in enumerate(first.graph.names) if is_a(name, "piecewise linear")] if first else []
    diagnosis = Diagnosis(
        title="This second derivative is zero everywhere",
        details="The output is linear in the tensor that you differentiate by.",
        fix="Check that the model has a smooth non-linearity, such as `tanh`, between that input and the output.",
        site=backward.place.site,
        label="differentiates a constant slope",
        related=[(first.place.site if first else None, "the first derivative")],
        symptom="A second derivative comes out as exactly zero.",
        concerns=first.reached if first else (),
        spot=Spot(first, kinks),
    )
    if first and kinks:
        name = plain_name(first.graph.names[kinks[0]])
        diagnosis = replace(
            diagnosis,
            title=f"`{name}` is piecewise linear, so the second derivative is zero everywhere",
            details=f"With only `{name}` between linear layers, the output is made of flat pieces, with no curvature.",
            fix="Use a smooth activation: `tanh`, `softplus`, `gelu` or `sin`. Then train the model again.",
            patch=partial(use_tanh, first, kinks),
            site=facts.node_place(first, kinks[0]).site,
            label=f"`{name}` has no curvature",
            related=[(backward.place.site, "gives zeros"), *diagnosis.related],
        )
    return diagnosis


RULE = Rule(
    code="zero-second-derivative",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="A second derivative is taken of a function that has no curvature.",
    why="Linear layers and ReLUs make a function of flat pieces. Its slope is constant on each piece, so the slope of "
    "the slope is zero. Autograd returns zeros, or finds no graph at all.",
    rule_of_thumb="A loss with second derivatives needs smooth activations.",
    messages=[errors.NO_GRAPH, errors.UNUSED_INPUT],
    causes=["zero-gradient"],
    example="""
      - net = nn.Sequential(nn.Linear(1, 8), nn.ReLU(), nn.Linear(8, 1))
      + net = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
        x = torch.rand(5, 1, requires_grad=True)
        (slope,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), x, create_graph=True)
    """,
)
