"""Runs a rule's edits, and packs them with what a view needs to show them."""

from collections.abc import Callable

from gradwidget.analysis.facts import Facts
from gradwidget.data.patch import Edit, Excerpt, Patch, digest, is_cell
from gradwidget.data.trace import Source
from gradwidget.patching.draft import NoPatch
from gradwidget.patching.editor import Editor
from gradwidget.patching.rerun import cells_to_rerun

CONTEXT = 2
Repair = Callable[[Editor], object]


def build(facts: Facts, repair: Repair) -> Patch | None:
    code, editor = facts.code, Editor(facts)
    try:
        repair(editor)
        edited = [(draft.source, edits) for draft in editor.drafts.values() if (edits := list(draft.edits()))]
    except NoPatch:
        return None
    if not edited:
        return None
    order = [source.label for source in code.sources.values()]
    edited.sort(key=lambda each: order.index(each[0].label))
    every = tuple(edit for _, edits in edited for edit in edits)
    touched = [(edit.file, line) for edit in every for line in range(edit.line - (not edit.old), edit.line + 1)]
    return Patch(
        every,
        tuple(excerpt for source, edits in edited for excerpt in _excerpts(source, edits)),
        cells_to_rerun(code, touched, editor.spoilt),
        {source.label: digest(source.shown) for source, _ in edited if not is_cell(source.label)},
    )


def _excerpts(source: Source, edits: list[Edit]) -> list[Excerpt]:
    if is_cell(source.label):
        return [Excerpt(source.label, 1, source.shown)]
    spans = [(max(edit.line - CONTEXT, 1), edit.line + len(edit.old) + CONTEXT) for edit in edits]
    return [Excerpt(source.label, first, source.shown[first - 1 : end - 1]) for first, end in spans]
