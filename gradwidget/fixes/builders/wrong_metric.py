"""Patches for `wrong-metric`."""

import ast

from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import is_of


def drop_the_axis(comparison: Op, column: int, edit: Editor) -> None:
    node = edit.expression(comparison.place.site)
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
    else:
        call = edit.call(node, "eq", "ne")
        sides = call.args if is_of(call, "torch") else [edit.operand(call), *call.args]
    need(len(sides) == 2)
    edit.append(sides[column], ".squeeze(1)")
