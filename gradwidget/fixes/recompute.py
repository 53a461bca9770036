"""Runs part of a forward pass later or more often, so that backward finds a graph that is fresh."""

import ast
from collections.abc import Collection, Iterable

from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name
from gradwidget.source.code import text


def statements_of(edit: Editor, ops: Iterable[Op], block: list[ast.stmt]) -> list[ast.stmt]:
    """The assignments of a block that ran these operations, if they can run again to the same effect."""
    found = {need(edit.frames.statement_in(op.place.stack, block)) for op in ops}
    statements = [each for each in block if each in found]
    need(statements and all(isinstance(each, (ast.Assign, ast.AugAssign)) for each in statements))
    need(not any(isinstance(each, ast.Subscript) for one in statements for each in getattr(one, "targets", ())))
    bound: set[str] = set()
    for each in statements:
        need((order.reads(each) & order.binds(*statements)) <= bound)
        bound |= order.binds(each)
    for op in edit.facts.timeline.ops:
        is_new = op.name not in ("input", "alias") and (op.leaf is not None or is_a(op.name, "unchecked"))
        if is_new and edit.frames.statement_in(op.place.stack[:1], statements):
            need(op.leaf is None and is_a(op.name, "constant"))  # a new weight, or new random data
    return statements


def repeat_before(edit: Editor, statements: list[ast.stmt], anchor: ast.stmt, passed: Collection[ast.stmt]) -> None:
    """`passed` is all that runs between the statements and the anchor. Where that uses their results, they stay too."""
    others = [each for each in passed if each not in statements]
    for each in statements:
        later = [
            other
            for other in others
            if edit.code.root(other) is not edit.code.root(each) or order.precedes(each, other)
        ]
        need(order.binds(*later).isdisjoint(order.reads(each) | order.binds(each)))
    edit.insert_before(anchor, "\n".join(map(edit.lines, statements)))
    if order.binds(*statements).isdisjoint(order.reads(*others)):
        for each in statements:
            edit.delete(each)


def drop_retain_graph(edit: Editor, backward: BackwardPass) -> None:
    """Only where no other line may need the graph that it keeps."""
    call = edit.code.node_at(backward.place.site) if backward.place.site else None
    if isinstance(call, ast.Call) and called_name(call) == "backward":
        calls = (each for each in ast.walk(edit.code.scope(call)) if isinstance(each, ast.Call) and each is not call)
        if len(edit.facts.timeline.by_line) == 1 and not any(
            called_name(each) in ("backward", "grad") for each in calls
        ):
            given = [each for each in call.keywords if each.arg == "retain_graph" and text(each.value) == "True"]
            for each in given:
                edit.remove_item(each)
