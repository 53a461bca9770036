"""For `unused-parameter`: hands a dropped result on, where the run shows one place that it fits."""

import ast
import math

from gradwidget.analysis.source.code import text
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.patching import order
from gradwidget.rules._base import Editor, need, of_type


def pass_on(dropped: Op, backward: BackwardPass, edit: Editor) -> None:
    """The result was computed from a tensor of its own shape, and that one went on to the loss in its place."""
    flow, node = edit.facts.flow, edit.expression(dropped.place.site)
    statement = edit.statement(node)
    need(getattr(statement, "value", None) is node)
    if isinstance(statement, ast.Expr):
        _assign(edit, statement, dropped)
        return
    name = of_type(edit.assignment(statement).targets[0], ast.Name).id
    graph = {op.id for op in flow.upstream(backward.roots)}
    if math.prod(dropped.shape) == 1 and any(op.id in backward.roots for op in flow.upstream([dropped.id])):
        _train_on_the_total(edit, statement, name, backward)
        return
    need(
        not any(
            order.precedes(statement, each) and _is_reached(edit, each, statement)
            for each in order.uses_of(name, edit.code.scope(node))
        )
    )
    older = _input_of(edit, statement, dropped)
    # The layers that run next on the very tensor that this line was given.
    calls = [call for each in order.after(edit, statement) for call in ast.walk(each) if isinstance(call, ast.Call)]
    layers = {
        op.place.site
        for op in map(flow.ops.__getitem__, graph)
        if op.place.module != dropped.place.module and any(each.leaf for each in flow.operands(op))
    }
    nexts = [
        call
        for call in calls
        if [*map(text, call.args)] == [older] and any(edit.code.node_at(site) is call for site in layers if site)
    ]
    need(len(nexts) == 1)
    between = order.between(
        edit, statement, need([each for each in edit.block(statement) if nexts[0] in ast.walk(each)])[0]
    )
    need({name, older}.isdisjoint(order.binds(*between)))
    edit.replace(nexts[0].args[0], name)


def _is_reached(edit: Editor, use: ast.expr, statement: ast.stmt) -> bool:
    return any(each.statement is statement for each in edit.facts.routes.reaching(of_type(use, ast.Name)))


def _input_of(edit: Editor, statement: ast.stmt, dropped: Op) -> str:
    """The variable that the line starts from, which must have held a tensor of the same shape as its result."""
    flow, value = edit.facts.flow, of_type(getattr(statement, "value", None), ast.expr)
    while not isinstance(value, ast.Name):
        if isinstance(value, ast.BinOp):
            value = value.left
        else:
            call = of_type(value, ast.Call)
            is_method = isinstance(call.func, ast.Attribute) and not call.args
            value = edit.operand(call) if is_method else need(call.args)[0]
    own = {op.id for op in flow.upstream([dropped.id], lambda op: _ran_in(edit, op, statement))}
    first = flow.ops[min(key for key in own if flow.ops[key].name != "input")]
    sources = [
        op
        for op in flow.operands(
            flow.ops[dropped.id] if isinstance(getattr(statement, "value", None), ast.BinOp) else first
        )
        if op.leaf is None
    ]
    need(sources and sources[0].shape == dropped.shape)
    return value.id


def _ran_in(edit: Editor, op: Op, statement: ast.stmt) -> bool:
    return op.name != "input" and edit.frames.node_in(op.place.stack, statement) is not None


def _assign(edit: Editor, statement: ast.Expr, dropped: Op) -> None:
    name = _input_of(edit, statement, dropped)
    need(edit.loops(statement) or name in order.reads(*order.after(edit, statement)))
    edit.replace(statement, f"{name} = {edit.text(statement)}")


def _train_on_the_total(edit: Editor, statement: ast.stmt, name: str, backward: BackwardPass) -> None:
    """A sum holds the loss that backward starts from, and is itself only logged."""
    root = edit.facts.flow.ops[backward.roots[0]]
    part = edit.code.assigned(
        edit.facts.routes.lifted(root.place.stack, (edit.code.site(statement), *root.place.stack[1:]))[0]
    ) or edit.code.assigned(root.place.site)
    uses = order.uses_of(need(part), *order.after(edit, statement))
    holders = {use: edit.code.parent(use) for use in uses}
    onward = [use for use, holder in holders.items() if getattr(holder, "attr", "") == "backward"]
    onward = onward or [
        use
        for use, holder in holders.items()
        if isinstance(edit.statement(use), ast.Return) and isinstance(holder, (ast.Return, ast.Tuple))
    ]
    need(
        len(onward) == 1
        and not any(
            isinstance(edit.code.parent(each), ast.Tuple) for each in order.uses_of(name, edit.statement(onward[0]))
        )
    )
    edit.replace(onward[0], name)
