"""Patches for `graph-kept-alive`."""

import ast
import itertools
import math
import re

from gradwidget.data.trace import GraphContainer, Op, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name, last_name
from gradwidget.source.code import text
from gradwidget.source.routes import Stack, parameters_of

_ARITHMETIC = {"append", "print", "len", "sum", "min", "max", "round", "float", "plot", "format", "mean"}


def take_in_numbers(total: Op, edit: Editor) -> None:
    facts, node = edit.facts, edit.node(total.place.site)
    statement = edit.statement(node)
    target = statement.target if isinstance(statement, ast.AugAssign) else edit.assignment(statement).targets[0]
    value = of_type(getattr(statement, "value", None), ast.expr)
    later = facts.flow.downstream([total.id], lambda op: op.requires_grad)
    need(
        not any(
            "backward" in map(called_name, ast.walk(edit.statement(op.place.site))) for op in later if op.place.site
        )
    )
    if isinstance(node, ast.BinOp):
        value = need([each for each in (node.left, node.right) if not order.uses_of(text(target), each)])[0]
    elif not isinstance(statement, ast.AugAssign) and total.name != "__setitem__":
        edit.append(value, ".detach()")
        return
    taken = need([op for op in facts.flow.operands(total) if op.requires_grad and op.place.site != total.place.site])[
        -1
    ]
    is_scalar = all(math.prod(op.shape) == 1 for op in (taken, total))
    _cut_off(edit, value, taken, total.place.stack, text(target) if is_scalar else "")


def store_numbers(container: GraphContainer, makers: list[Op], site: Site | None, edit: Editor) -> None:
    statement = edit.statement(site)
    is_stored = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript)
    stored = edit.assignment(statement).value if is_stored else need(edit.call(statement).args)[-1]
    parts = _parts(stored)
    for maker in {op.place.stack: op for op in need(makers)}.values():
        fed = [each for each in parts if edit.facts.routes.feeds(maker.place.stack, each)]
        is_scalar = math.prod(maker.shape) == 1 and parts == [stored]
        for part in need([each for each in fed if called_name(each) not in ("item", "detach", "float")]):
            _cut_off(edit, part, maker, (), container.name if is_scalar else "")


def _parts(stored: ast.expr) -> list[ast.expr]:
    """The values in a tuple, a dict or a record, which is made by a class."""
    if isinstance(stored, ast.Call) and (called_name(stored)[:1].isupper() or called_name(stored) == "dict"):
        return [*stored.args, *(each.value for each in stored.keywords)]
    return getattr(stored, "elts", None) or getattr(stored, "values", None) or [stored]


def _cut_off(edit: Editor, value: ast.expr, source: Op, stack: Stack, numbers: str) -> None:
    """`numbers` names what keeps the values, if these have one entry each. A helper may be given numbers as well."""
    facts, scope = edit.facts, edit.code.scope(value)
    if order.reads(value) & (set(parameters_of(scope)) - {"self"}):
        inputs = facts.flow.in_graph([source.id])[::-1]
        is_a_hook = not stack and not facts.routes.calls_of(getattr(scope, "name", ""))
        if not is_a_hook and (
            outer := next((op for op in inputs if not edit.frames.node_in(op.place.stack, scope)), None)
        ):
            calls = [edit.call(stack[1])] if stack[1:] else facts.routes.calls_of(getattr(scope, "name", ""))
            given = [each for call in calls for each in (*call.args, *(one.value for one in call.keywords))]
            value, *others = need([each for each in given if facts.routes.feeds(outer.place.stack, each)])
            need(not others and not isinstance(value, (ast.Dict, ast.List, ast.Tuple, ast.Starred)))
            numbers = numbers if math.prod(outer.shape) == 1 and not _calls_a_method(scope) else ""
    if called_name(value) not in ("detach", "item"):
        edit.append(value, ".item()" if numbers and _only_does_arithmetic(edit, numbers) else ".detach()")


def _calls_a_method(function: ast.AST) -> bool:
    return bool({called_name(each) for each in ast.walk(function)} - _ARITHMETIC - {""})


def _only_does_arithmetic(edit: Editor, name: str) -> bool:
    """Whether no line treats what is kept under this name as a tensor."""
    last = re.split(r"\[", name)[0].rpartition(".")[2]
    nodes = (node for tree in edit.code.trees() for node in ast.walk(tree))
    for use in (each for each in nodes if getattr(each, "id", getattr(each, "attr", "")) == last):
        around = list(itertools.takewhile(lambda each: not isinstance(each, ast.stmt), edit.code.ancestors(use)))
        statement = edit.statement(use)
        methods = {each.attr for each in around if isinstance(each, ast.Attribute)} - {"append"}
        is_stored_back = isinstance(statement, ast.Assign) and last in map(last_name, ast.walk(statement.targets[0]))
        is_handed_on = isinstance(statement, (ast.Assign, ast.Return, ast.For)) and not is_stored_back
        is_handed_on &= not any(isinstance(each, ast.FormattedValue) for each in around)
        calls = {called_name(each) for each in around if isinstance(each, ast.Call)}
        if (
            methods
            or is_handed_on
            or calls - _ARITHMETIC
            or any(isinstance(each, ast.comprehension) for each in around)
        ):
            return False
    return True
