"""Patches for `copy-is-alias`."""

from gradwidget.data.trace import Site
from gradwidget.fixes.editor import Editor


def deep_copy(site: Site | None, edit: Editor) -> None:
    value = edit.expression(site)
    edit.replace(value, f"{edit.imported('copy.deepcopy', value)}({edit.text(value)})")
