"""Patches for `unused-parameter`."""

from gradwidget.data.trace import BackwardPass
from gradwidget.fixes.editor import Editor, need


def reach_all(backward: BackwardPass, edit: Editor) -> None:
    """With several losses, `inputs` may be what keeps each to its own network."""
    need(len(edit.facts.timeline.by_line) == 1)
    edit.remove_argument(edit.call(backward.place.site, "backward"), "inputs")
