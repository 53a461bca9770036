import re

from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at
from gradwidget.rules.no_graph import _blocked

_STRAIGHT_THROUGH = "`x + (hard(x) - x).detach()`, which is hard going forward and passes the gradient straight back"


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "discrete"):
        call = f"`{facts.code.expression(found.cut.site) or found.cut.op.name}`"
        does, fix = _describe(found.cut.op)
        yield _blocked.diagnose(facts, found, call, f"{call} {does}.", "no gradient passes through this", fix)
    if facts.error is errors.NO_FORMULA:
        yield _no_formula(facts)


def _describe(op: Op) -> tuple[str, str]:
    if op.place.via.endswith(".sample") or is_a(op.name, "draw"):
        return (
            "draws a sample, and a draw has no derivative",
            "For a continuous distribution use `.rsample()`. For a discrete one use `F.gumbel_softmax`, "
            "or train on `-dist.log_prob(sample) * reward`.",
        )
    if is_a(op.name, "step function"):
        return (
            "is flat between its jumps, so its derivative is zero everywhere",
            f"Use a smooth function such as `tanh` or `sigmoid`, or {_STRAIGHT_THROUGH}.",
        )
    if op.value_kind == "bool":
        return (
            "gives True or False, which has no derivative",
            "Give the loss the scores or a `sigmoid` of them, and keep the comparison for reporting accuracy.",
        )
    if is_a(op.name, "cast"):
        return (
            "casts to whole numbers, which have no derivative",
            f"Stay in floating point. If you need the rounding, use {_STRAIGHT_THROUGH}.",
        )
    if op.value_kind == "int":
        return (
            "gives whole numbers, and a small change in its input does not move them",
            "Give the loss the scores themselves (`F.cross_entropy` takes logits), or a `softmax` of them.",
        )
    return "has no derivative", "Replace it with a smooth stand-in on the way to the loss."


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
