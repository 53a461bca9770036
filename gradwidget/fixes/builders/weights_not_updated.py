"""Patches for `weights-not-updated`."""

import ast

from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.updates import update_in_place


def write_in_place(ops: list[Op], edit: Editor) -> None:
    for op in {each.place.site: each for each in ops}.values():
        statement = edit.statement(op.place.site)
        if isinstance(statement, ast.Expr):
            need(op.switch or not op.requires_grad)
            edit.rename(edit.call(op.place.site, "add", "sub", "addcdiv", "addcmul"), f"{op.name}_")
        else:
            update_in_place(op.place.site, edit)
