"""Patches for `integer-requires-grad`."""

import ast

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_TAKE_INDICES = ("gather", "index_select", "scatter", "one_hot", "cross_entropy", "nll_loss")


def repair(site: Site | None, edit: Editor) -> None:
    """A mask, an index or a code stays fixed. Other whole numbers are meant to have a gradient, and become floats."""
    failed = edit.call(site, "Parameter", "tensor", "arange", "requires_grad_")
    made = max(edit.facts.flow.operands(edit.facts.failed_op) or edit.facts.timeline.ops, default=None)
    is_index = _is_used_as_an_index(edit, failed)
    if called_name(failed) == "Parameter":
        is_cast = bool(made and is_a(made.name, "cast"))
        if is_index or is_cast or (made and made.value_kind == "bool"):
            edit.set_argument(failed, "requires_grad", "False", position=1)
            return
    need(not is_index)
    statement = edit.statement(failed)
    later = (node for each in (statement, *order.after(edit, statement)) for node in ast.walk(each))
    for call in (each for each in later if isinstance(each, ast.Call) and each is not failed and _asks(each)):
        if (numbers := _constructor(edit, call)) and _is_typed_in(numbers):
            edit.set_argument(numbers, "dtype", edit.spelled("torch.float32", call))
    if numbers := _constructor(edit, failed):
        edit.set_argument(numbers, "dtype", edit.spelled("torch.float32", failed))
        return
    tensor = edit.operand(edit.call(failed, "requires_grad_"))
    if isinstance(statement, ast.Expr):
        edit.insert_before(statement, f"{edit.text(of_type(tensor, ast.Name))} = {edit.text(tensor)}.float()")
    else:
        edit.append(tensor, ".float()")


def _asks(call: ast.Call) -> bool:
    flags = [text(each) for each in call.keywords]
    is_on = called_name(call) in ("Parameter", "requires_grad_") and "requires_grad=False" not in flags
    return is_on or "requires_grad=True" in flags


def _constructor(edit: Editor, call: ast.Call) -> ast.Call | None:
    """The `torch.tensor` or `torch.arange` with no dtype that this call is, or is given."""
    if called_name(call) in ("Parameter", "requires_grad_"):
        given = edit.definitions.resolved(
            need(call.args)[0] if called_name(call) == "Parameter" else edit.operand(call)
        )
        return _constructor(edit, given) if isinstance(given, ast.Call) else None
    return call if called_name(call) in ("tensor", "arange") and not edit.argument(call, "dtype") else None


def _is_typed_in(call: ast.Call) -> bool:
    """Whether it is given nothing but whole numbers."""
    leaves = [
        each for argument in call.args for each in ast.walk(argument) if isinstance(each, (ast.Constant, ast.Name))
    ]
    return bool(leaves) and all(type(getattr(each, "value", None)) is int for each in leaves)


def _is_used_as_an_index(edit: Editor, call: ast.Call) -> bool:
    name = edit.code.assigned(edit.code.site(call)) or edit.code.operand(edit.code.site(call))
    nodes = [node for tree in edit.code.trees() for node in ast.walk(tree)]
    indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    indices += [node for node in nodes if isinstance(node, ast.Call) and called_name(node) in _TAKE_INDICES]
    has_ids = any("Embedding" in called_name(node) for node in nodes) and called_name(call) != "Parameter"
    return has_ids or bool(order.uses_of(name, *indices))
