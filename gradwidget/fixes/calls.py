"""Fixes that change one call, and serve several rules."""

import ast

from gradwidget.data.trace import Site
from gradwidget.fixes.editor import Editor, need


def without_argument(site: Site | None, name: str, edit: Editor) -> None:
    edit.remove_argument(site, name)


def append_to_arguments(site: Site | None, positions: list[int], suffix: str, edit: Editor) -> None:
    for at in positions:
        edit.append(need(edit.call(site).args[at : at + 1])[0], suffix)


def call_it(method: ast.AST, edit: Editor) -> None:
    edit.append(method, "()")
