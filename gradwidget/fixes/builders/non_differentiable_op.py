"""Patches for `non-differentiable-op`."""

import ast
from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.reconnect import Reconnection, fellows
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_ROUNDING = ("round", "floor", "ceil", "trunc", "sign")


def has_rsample(op: Op) -> bool:
    """`Distribution.sample` is what those that define only `rsample` inherit."""
    owners = ("Distribution", "Normal", "TransformedDistribution", "MultivariateNormal")
    return op.place.via.removesuffix(".sample") in owners and op.place.is_through("sample")


def loss_of_the_guess(facts: Facts, op: Op) -> Op | None:
    """The loss that is given a rounded or compared value as its prediction."""
    if plain_name(op.name) not in ("round", "gt", "ge") or not any(
        each.requires_grad for each in facts.flow.operands(op)[:1]
    ):
        return None
    losses = (each for each in facts.flow.takers(op) if is_a(each.name, "loss"))
    return next((each for each in losses if facts.kinds.unwrapped(facts.flow.operands(each)[0]).id == op.id), None)


def give_the_scores(op: Op, loss: Op, edit: Editor) -> None:
    """The guess stays as it is, for an accuracy."""
    call, decision = edit.call(loss.place.site), edit.expression(op.place.site)
    given, scores = need(call.args)[0], edit.operand(decision)
    whole = edit.definitions.resolved(given)
    need(decision in ast.walk(whole) and edit.code.scope(decision) is edit.code.scope(call))
    need(len(op.inputs) == 1 and edit.facts.flow.operands(loss)[0].shape == op.shape)
    need(
        whole is given
        or order.binds(*order.between(edit, edit.statement(whole), edit.statement(call))).isdisjoint(
            order.reads(scores)
        )
    )
    need(whole is given or order.binds(edit.statement(whole)).isdisjoint(order.reads(scores)))
    is_probability = plain_name(edit.facts.kinds.unwrapped(edit.facts.flow.operands(op)[0]).name) == "sigmoid"
    if loss.name == "binary_cross_entropy_with_logits":
        if is_probability:  # this loss applies the sigmoid itself
            need(not edit.facts.flow.operands(op)[0].place.via)
            scores = edit.operand(edit.call(scores, "sigmoid"))
        edit.replace(given, edit.text(scores))
    elif is_probability or (op.value_kind != "bool" and loss.name != "binary_cross_entropy"):
        edit.replace(given, edit.text(scores))
    else:
        need(op.value_kind == "bool" and [value for _, value in op.arguments] == [0])
        edit.rewrite(given, "{}.sigmoid()", scores)


def repair(found: BlockedGradient, edit: Editor) -> None:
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
        if has_rsample(op):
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
