"""Runs a rule's edits, and packs them with what a view needs to show them."""

from collections.abc import Callable

from gradwidget.analysis.facts import Facts
from gradwidget.data.patch import LONGEST_ROW, MOST_ROWS, Edit, Excerpt, Patch, digest
from gradwidget.data.trace import Source
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.editor import Editor
from gradwidget.fixes.rerun import cells_to_rerun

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
    rows = [line for edit in every for line in (*edit.old, *edit.new)]
    if len(rows) + 2 * len(every) > MOST_ROWS or max(map(len, rows)) > LONGEST_ROW:
        return None
    touched = [(edit.file, line) for edit in every for line in range(edit.line - (not edit.old), edit.line + 1)]
    return Patch(
        every,
        tuple(excerpt for source, edits in edited for excerpt in _excerpts(source, edits)),
        cells_to_rerun(code, touched, editor.spoilt),
        {source.label: digest(source.shown) for source, _ in edited},
    )


def _excerpts(source: Source, edits: list[Edit]) -> list[Excerpt]:
    beside = sorted({line for edit in edits for line in (edit.line - 1, edit.line + len(edit.old))})
    texts = {line: source.shown[line - 1] for line in beside if 0 < line <= len(source.shown)}
    return [Excerpt(source.label, line, (text,)) for line, text in texts.items() if len(text) <= LONGEST_ROW]
