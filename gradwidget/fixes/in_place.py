"""Turns a change in place into one that makes a new tensor."""

import ast

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Place
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name, is_of
from gradwidget.source.code import text
from gradwidget.source.routes import parameters_of

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.MatMult: "@"}


def out_of_place(place: Place, edit: Editor) -> None:
    node, statement = edit.node(place.site), edit.statement(place.site)
    if isinstance(node, ast.Call) and called_name(node).endswith("_"):
        _method(edit, node)
    elif isinstance(node, ast.Call) and any(each.arg == "inplace" for each in node.keywords):
        edit.remove_argument(node, "inplace")
        _keep_result(edit, node, edit.operand(node))
    elif isinstance(node, ast.Call):
        _layer(edit, place)
    elif isinstance(statement, ast.AugAssign) and not isinstance(statement.target, ast.Subscript):
        name = _rebindable(edit, statement.target, statement)
        edit.rewrite(statement, f"{name} = {name} {need(_OPERATORS.get(type(statement.op)))} {{}}", statement.value)
    else:
        _by_index(edit, statement)


def _method(edit: Editor, call: ast.Call) -> None:
    """The first of a chain such as `x.mul_(2).add_(1)` makes the tensor that the others then change."""
    name, tensor = called_name(call), edit.operand(call)
    need(not is_of(call, "torch.nn.init"))
    if is_a(name, "overwrites", "in place only"):
        edit.append(_without_data(edit, tensor), ".clone()")
    else:
        edit.rename(call, name[:-1])
    _keep_result(edit, call, tensor)


def _keep_result(edit: Editor, call: ast.Call, tensor: ast.expr) -> None:
    _without_data(edit, tensor)
    statement = edit.statement(call)
    if isinstance(statement, ast.Expr) and edit.text(statement).startswith((edit.text(call), edit.text(tensor))):
        edit.replace(statement, f"{_rebindable(edit, tensor, statement)} = {edit.text(statement)}")


def _by_index(edit: Editor, statement: ast.stmt) -> None:
    """The write goes into a copy. What it reads of the same tensor must come from the old one."""
    assert isinstance(statement, ast.stmt)
    target = statement.target if isinstance(statement, ast.AugAssign) else edit.assignment(statement).targets[0]
    first = of_type(target, ast.Subscript)
    while isinstance(first.value, ast.Subscript):
        first = first.value
    tensor = first.value
    if first is not target or isinstance(statement, ast.AugAssign):  # the first index may be one into a list
        indexed = (op.place.site for op in edit.facts.timeline.ops if op.name == "__getitem__")
        need(edit.code.site(first)[:5] in {site[:5] for site in indexed if site})
    name, value = _rebindable(edit, tensor, statement), of_type(getattr(statement, "value", None), ast.expr)
    if order.uses_of(name, value) and any(isinstance(each, (ast.Call, ast.BinOp)) for each in ast.walk(value)):
        edit.named(value, "entries")
    edit.insert_before(statement, f"{name} = {name}.clone()")


def _layer(edit: Editor, place: Place) -> None:
    """Any other layer of its kind that overwrites its input would be the next error, so those change too."""
    facts, module = edit.facts, need(place.module)
    built = edit.definitions.layer(module)
    kind = facts.trace.modules[module].kind
    need(not isinstance(edit.code.parent(edit.expression(place.site)), ast.Expr) or place.is_through("Sequential"))
    for call in [built] if built else need(edit.definitions.calls(kind)):
        if any(each.arg == "inplace" for each in call.keywords):
            edit.remove_argument(call, "inplace")
        elif call.args and text(call.args[-1]) == "True":
            edit.remove_item(call.args[-1])


def _without_data(edit: Editor, tensor: ast.expr) -> ast.expr:
    if isinstance(tensor, ast.Attribute) and tensor.attr == "data":
        edit.unwrap(tensor)
    return tensor


def _rebindable(edit: Editor, tensor: ast.expr, statement: ast.stmt) -> str:
    """The name that gets the new tensor. A function that only changes its argument has no one to hand that to."""
    _without_data(edit, tensor)
    tensor = tensor.value if isinstance(tensor, ast.Attribute) and tensor.attr == "data" else tensor
    need(isinstance(tensor, (ast.Name, ast.Attribute)))
    if isinstance(tensor, ast.Name):
        scope = edit.code.scope(statement)
        is_own = isinstance(scope, ast.Module) or tensor.id in parameters_of(scope)
        need(is_own or any(each.name == tensor.id and each.replaces for each in edit.facts.routes.stores_in(scope)))
        need(any(order.precedes(statement, each) for each in order.uses_of(tensor.id, scope)) or edit.loops(statement))
        need(
            tensor.id not in order.binds(*(each.target for each in edit.loops(statement) if isinstance(each, ast.For)))
        )
    return text(tensor)


def is_seen_through_another_name(edit: Editor, write: Op, roots: tuple[int, ...]) -> bool:
    """Whether the loss takes the change from the tensor that the written one is a view of."""
    flow = edit.facts.flow
    bases = {op.id for op in flow.upstream(write.inputs[:1], lambda op: op.storage == write.storage)} - {
        write.inputs[0]
    }
    aliases = (op for op in flow.upstream(roots) if op.name == "alias" and write.id in op.inputs)
    return write.name != "__setitem__" and any(not bases.isdisjoint(op.inputs) for op in aliases)
