"""For `unused-parameter`: hands a dropped result on, where the run shows one place that it fits."""

import ast
import math

from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.code import text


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
    if edit.loops(statement)[:1] and name in order.reads(*order.after(edit, edit.loops(statement)[0])):
        _chain(edit, statement, name, dropped)
        return
    need(
        not any(
            order.precedes(statement, each) and _is_reached(edit, each, statement)
            for each in order.uses_of(name, edit.code.scope(node))
        )
    )
    older = _input_of(edit, statement)
    need(_keeps_the_shape(edit, statement, dropped))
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


def _input_of(edit: Editor, statement: ast.stmt) -> str:
    """The variable that a line starts from."""
    value = of_type(getattr(statement, "value", None), ast.expr)
    while not isinstance(value, ast.Name):
        if isinstance(value, ast.BinOp):
            value = value.left
        else:
            call = of_type(value, ast.Call)
            direct = (op for op in edit.facts.timeline.ops if op.place.direct and op.place.site)
            is_torch = any(edit.code.node_at(op.place.site) is call for op in direct if op.place.site)
            value = edit.operand(call) if is_torch else need(call.args)[0]
    return value.id


def _keeps_the_shape(edit: Editor, statement: ast.stmt, dropped: Op) -> bool:
    """Whether the result has the shape of the first computed tensor that the line was given."""
    flow = edit.facts.flow
    own = [op for op in flow.upstream([dropped.id], lambda op: _ran_in(edit, op, statement)) if op.name != "input"]
    is_a_sum = isinstance(getattr(statement, "value", None), ast.BinOp) or dropped.name in ("add", "sub", "mul")
    ops = sorted(own, reverse=is_a_sum)
    given = (each for op in ops for each in flow.operands(op) if each.leaf is None and each not in own)
    return next((each.shape for each in given), None) == dropped.shape


def _ran_in(edit: Editor, op: Op, statement: ast.stmt) -> bool:
    return op.name != "input" and edit.frames.node_in(op.place.stack, statement) is not None


def _assign(edit: Editor, statement: ast.Expr, dropped: Op) -> None:
    block, code = edit.block(statement), edit.text(statement)
    if code.startswith(("+", "-")):  # it was meant to go on from the line above
        name = edit.text(edit.assignment(block[block.index(statement) - 1]).targets[0])
        need(block.index(statement) and math.prod(dropped.shape) == 1)
        edit.replace(statement, f"{name} = {name} {code}")
        return
    name = _input_of(edit, statement)
    uses = [each for each in order.uses_of(name, edit.code.scope(statement)) if order.precedes(statement, each)]
    is_returned = bool(uses) and isinstance(edit.code.parent(uses[0]), ast.Return)
    need((uses or edit.loops(statement)) and (is_returned or _keeps_the_shape(edit, statement, dropped)))
    edit.replace(statement, f"{name} = {code}")


def _chain(edit: Editor, statement: ast.stmt, name: str, dropped: Op) -> None:
    """`h = x`, and then `h = layer(x)` in a loop over the layers."""
    loop, older = edit.loops(statement)[0], _input_of(edit, statement)
    starts = [each for each in edit.block(loop) if order.precedes(each, loop) and name in order.binds(each)]
    need(starts and text(starts[-1]) == f"{name} = {older}" and name not in order.reads(loop))
    need(_keeps_the_shape(edit, statement, dropped))
    edit.replace(order.uses_of(older, statement)[0], name)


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
