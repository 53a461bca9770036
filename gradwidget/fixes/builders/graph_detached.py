"""Patches for `graph-detached`."""

from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.fixes.editor import Editor
from gradwidget.fixes.reconnect import Reconnection, fellows


def repair(found: BlockedGradient, edit: Editor) -> None:
    cuts = fellows(edit.facts, found)
    way = Reconnection(edit, found, cuts)
    for cut in cuts:
        way.mend(cut.op)
    way.finish()
