"""Patches for `hook-without-grad`."""

import ast

from gradwidget.data.trace import Site
from gradwidget.fixes.editor import Editor, of_type


def guard(site: Site | None, edit: Editor) -> None:
    statement = of_type(edit.statement(site), ast.Expr)
    edit.enclose([statement], f"if {edit.text(edit.operand(site))}.requires_grad:")
