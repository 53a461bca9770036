import re
from functools import partial

from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.fixes.builders.non_differentiable_op import give_the_scores, has_rsample, loss_of_the_guess, repair
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Rule,
    Spot,
    Stage,
    errors,
    raised_at,
)
from gradwidget.rules.no_graph import _blocked

_STRAIGHT_THROUGH = "`x + (hard(x) - x).detach()`, which is hard going forward and passes the gradient straight back"


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "discrete"):
        call = f"`{facts.code.expression(found.cut.site) or found.cut.op.name}`"
        does, fix = _describe(facts, found.cut.op)
        label = "no gradient passes through this"
        patch = partial(repair, found)
        if loss := loss_of_the_guess(facts, found.cut.op):
            fix = "Give the loss the scores or the probabilities that this guess is made from. Keep the guess for the "
            fix, patch = fix + "accuracy.", partial(give_the_scores, found.cut.op, loss)
        yield _blocked.diagnose(facts, found, call, f"{call} {does}.", label, fix, patch)
    if facts.error is errors.NO_FORMULA:
        yield _no_formula(facts)


def _describe(facts: Facts, op: Op) -> tuple[str, str]:
    if op.place.is_through("sample") or is_a(op.name, "draw"):
        fix = "For a discrete choice use `F.gumbel_softmax`, or train on `-dist.log_prob(sample) * reward`."
        if has_rsample(op):
            fix = "Use `.rsample()`, which draws the noise apart and so lets the gradient reach the distribution."
        elif plain_name(op.name) == "normal":
            fix = "Draw the noise apart, as in `mean + std * torch.randn_like(mean)`."
        return "draws a sample, and a draw has no derivative", fix
    if is_a(op.name, "step function"):
        return (
            "is flat between its jumps, so its derivative is zero everywhere",
            f"Use a smooth function such as `tanh` or `sigmoid`, or {_STRAIGHT_THROUGH}.",
        )
    if op.value_kind == "bool":
        fix = "Give the loss the scores, or a `sigmoid` of them, and use the comparison only outside the loss. To "
        fix += f"keep the hard decision, use {_STRAIGHT_THROUGH}."
        if _is_a_mask(facts, op):
            fix = "Weigh every entry by a soft mask instead of selecting some: `torch.sigmoid(k * (b - a))` stands in "
            fix += "for `a < b`, and a larger `k` makes it sharper."
        return "gives True or False, which has no derivative", fix
    if is_a(op.name, "cast"):
        return (
            "casts to whole numbers, which have no derivative",
            f"Stay in floating point. If you need the rounding, use {_STRAIGHT_THROUGH}.",
        )
    if op.value_kind == "int":
        return (
            "gives whole numbers, and a small change in its input does not move them",
            "Give the loss the scores themselves, as in `F.cross_entropy(scores, labels)`, and keep the choice out of "
            "it. Where a later layer needs the choice, give that layer a `softmax` of the scores.",
        )
    return "has no derivative", "Replace it with a smooth stand-in on the way to the loss."


def _is_a_mask(facts: Facts, op: Op) -> bool:
    """Whether the comparison picks among the entries of other values, and is no prediction itself."""
    users = facts.flow.within_two(op.id)
    return any(each.name == "__getitem__" or is_a(each.name, "choice", "product") for each in users if each.inputs[1:])


def _no_formula(facts: Facts) -> Diagnosis:
    assert facts.failure is not None
    backward, quoted = facts.failed_pass, re.search(r"derivative for '?(?:aten::)?(\w+)", facts.failure.message)
    name = quoted[1].strip("_") if quoted else ""
    names = backward.graph.names if backward else ()
    nodes = [node for node, each in enumerate(names) if "NotImplemented" in each or plain_name(each) in name]
    return Diagnosis(
        title=f"PyTorch has no derivative for `{name}`",
        details=f"`{name}` lies between a parameter and the loss, and PyTorch has no formula for its backward.",
        fix="Detach its input if that needs no gradient; else use other operations, or a custom `autograd.Function`.",
        site=facts.node_place(backward, nodes[0]).site if backward and nodes else None,
        label="has no backward formula",
        related=[raised_at(facts)],
        severity="error",
        spot=Spot(backward, nodes[:1]),
    )


RULE = Rule(
    code="non-differentiable-op",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="An operation with no useful derivative lies on the only way to the loss.",
    why="A gradient says how the loss moves when a weight moves a little. `argmax`, comparisons, integer casts, "
    "`round`, `sign` and random draws do not move at all under a small change, so nothing passes back through them.",
    rule_of_thumb="Train on soft scores; make hard decisions only for predictions and metrics.",
    messages=[errors.NO_GRAPH, errors.NO_FORMULA],
    example="""
        net, x, y = nn.Linear(3, 2), torch.randn(8, 3), torch.arange(8) % 2
      - guess = net(x).argmax(1)
      - loss = (guess - y).float().square().mean()
      + loss = nn.functional.cross_entropy(net(x), y)
        loss.backward()
    """,
)
