"""Patches for `data-not-shuffled`."""

from gradwidget.data.trace import Site
from gradwidget.fixes.editor import Editor, need


def shuffle(loader: Site | None, edit: Editor) -> None:
    call = edit.call(loader, "DataLoader")
    need(not edit.argument(call, "sampler", 3) and not edit.argument(call, "batch_sampler", 4))
    edit.set_argument(call, "shuffle", "True", 2)
