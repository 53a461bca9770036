import ast
import re
from functools import partial

from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.analysis.source.code import called_name, text
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.patching.reconnect import Reconnection, fellows
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Editor,
    Facts,
    Rule,
    Spot,
    Stage,
    errors,
    need,
    of_type,
    raised_at,
)
from gradwidget.rules.no_graph import _blocked

_ROUNDING = ("round", "floor", "ceil", "trunc", "sign")
_STRAIGHT_THROUGH = "`x + (hard(x) - x).detach()`, which is hard going forward and passes the gradient straight back"


def check(facts: Facts) -> Diagnoses:
    for found in _blocked.of_kind(facts, "discrete"):
        call = f"`{facts.code.expression(found.cut.site) or found.cut.op.name}`"
        does, fix = _describe(facts, found.cut.op)
        label = "no gradient passes through this"
        yield _blocked.diagnose(facts, found, call, f"{call} {does}.", label, fix, partial(_repair, found))
    if facts.error is errors.NO_FORMULA:
        yield _no_formula(facts)


def _describe(facts: Facts, op: Op) -> tuple[str, str]:
    if op.place.via.endswith(".sample") or is_a(op.name, "draw"):
        fix = "For a discrete choice use `F.gumbel_softmax`, or train on `-dist.log_prob(sample) * reward`."
        if _has_rsample(op):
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


def _has_rsample(op: Op) -> bool:
    """`Distribution.sample` is what those that define only `rsample` inherit."""
    owners = ("Distribution", "Normal", "TransformedDistribution", "MultivariateNormal")
    return op.place.via.removesuffix(".sample") in owners and op.place.via.endswith(".sample")


def _is_a_mask(facts: Facts, op: Op) -> bool:
    """Whether the comparison picks among the entries of other values, and is no prediction itself."""
    users = facts.flow.within_two(op.id)
    return any(each.name == "__getitem__" or is_a(each.name, "choice", "product") for each in users if each.inputs[1:])


def _repair(found: BlockedGradient, edit: Editor) -> None:
    """Only where the forward pass keeps its values: a smooth stand-in would be another model."""
    cuts = [each for each in fellows(edit.facts, found) if each.op.name == found.cut.op.name]
    way = Reconnection(edit, found, cuts)
    opened: set[ast.AST | None] = set()
    for cut in cuts:
        op, node = cut.op, edit.expression(cut.site)
        if op.value_kind == "bool" or op.name in ("argmax", "bernoulli"):
            hard, soft = _hard_and_soft(edit, op, node)
            way.plan.add(hard, partial(_blend, edit, hard, *soft))
            opened |= {hard, node, *(each for each in edit.code.ancestors(node) if hard in edit.code.ancestors(each))}
            continue
        call = edit.call(node)
        if _has_rsample(op):
            way.plan.add(call, partial(edit.rename, edit.call(call, "sample"), "rsample"))
        elif op.name == "normal":
            way.plan.add(call, partial(_draw_apart, edit, edit.call(call, "normal"), op))
        else:
            need(plain_name(op.name) in _ROUNDING or (is_a(op.name, "cast") and _is_cast_back(edit.facts, op)))
            need(not op.writes and op.place.direct and not op.switch)
            way.plan.add(call, partial(_blend, edit, call, edit.operand(call), ""))
    opened |= {edit.node(cut.site) for cut in cuts}
    way.finish(lambda op: op.place.site is not None and edit.code.node_at(op.place.site) in opened)


def _hard_and_soft(edit: Editor, op: Op, node: ast.expr) -> tuple[ast.expr, tuple[ast.expr, str]]:
    """The zeros and ones that a decision becomes; what it was made from; and a method that softens that."""
    code = edit.code
    if op.name == "bernoulli":
        return node, (edit.operand(node), "")
    holder = need(code.parent(node))
    if op.name == "argmax":
        scores, dim = edit.operand(edit.call(node, "argmax")), op.argument("dim")
        need(called_name(holder) == "one_hot" and dim in (-1, len(edit.facts.flow.operands(op)[0].shape) - 1))
        return _as_floats(edit, holder), (scores, ".softmax(-1)")
    operands = edit.facts.flow.operands(op)
    need(
        op.name.strip("_") in ("gt", "ge")
        and operands[0].requires_grad
        and not any(each.requires_grad for each in operands[1:])
    )
    value = node.left if isinstance(node, ast.Compare) else edit.operand(node)
    need(not isinstance(node, ast.Compare) or isinstance(node.ops[0], (ast.Gt, ast.GtE)))
    if isinstance(holder, ast.Call) and called_name(holder) == "where":
        need([text(each).removesuffix(".0") for each in holder.args[1:]] == ["1", "0"])
        return holder, (value, "")
    return _as_floats(edit, node), (value, "")


def _as_floats(edit: Editor, node: ast.AST) -> ast.expr:
    return edit.call(edit.code.parent(of_type(edit.code.parent(node), ast.Attribute)), "float", "double")


def _blend(edit: Editor, hard: ast.expr, source: ast.expr, softening: str) -> None:
    soft = edit.named(source, "soft") + softening
    edit.replace(hard, f"{soft} + ({edit.text(hard)} - {soft}).detach()")


def _is_cast_back(facts: Facts, op: Op) -> bool:
    """Whether the whole numbers are used only as floating-point values, and never as indices."""
    users = [facts.flow.ops[key] for key in facts.flow.users.get(op.id, ())]
    return all(each.value_kind == "float" and is_a(each.name, "cast", "scale", "sum") for each in users)


def _draw_apart(edit: Editor, call: ast.Call, op: Op) -> None:
    mean, spread = (need(edit.argument(call, name, position)) for position, name in enumerate(("mean", "std")))
    need(len(call.args) + len(call.keywords) == 2 and edit.facts.flow.operands(op)[0].shape == op.shape)
    need(not isinstance(mean, ast.Constant))
    centre = edit.named(mean, "mean")
    edit.replace(call, f"{centre} + {edit.atom(spread)} * {edit.spelled('torch.randn_like', call)}({centre})")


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
