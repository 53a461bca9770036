"""Makes a rule's edits, checks the result, and packs it with what a view needs to show it."""

import logging
import traceback
from collections.abc import Callable

from gradwidget.analysis.facts import Facts
from gradwidget.data.patch import LONGEST_ROW, MOST_ROWS, Edit, Excerpt, Patch, digest
from gradwidget.data.trace import Source
from gradwidget.fixes.checks import check
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.editor import Editor
from gradwidget.fixes.rerun import cells_to_rerun

Repair = Callable[[Editor], object]
_log = logging.getLogger(__name__)


def build(facts: Facts, repair: Repair) -> Patch | None:
    try:
        return checked(facts, repair)
    except NoPatch as refusal:
        if _log.level == logging.DEBUG:  # set on this logger itself, so that a user's own debugging stays clean
            _log.debug("There is no patch. %s", reason(refusal))
        return None


def reason(refusal: NoPatch) -> str:
    """A builder's own reason is the condition that it found unmet."""
    frames = [each for each in traceback.extract_tb(refusal.__traceback__) if each.name not in ("need", "of_type")]
    return str(refusal) or f"The code does not have the form that `{frames[-1].name}` asks for: {frames[-1].line}"


def checked(facts: Facts, repair: Repair) -> Patch:
    code, editor = facts.code, Editor(facts)
    repair(editor)
    check(editor)
    edited = [(draft.source, edits) for draft in editor.drafts.values() if (edits := list(draft.edits()))]
    if not edited:
        raise NoPatch("It would change nothing.")
    order = [source.label for source in code.sources.values()]
    edited.sort(key=lambda each: order.index(each[0].label))
    every = tuple(edit for _, edits in edited for edit in edits)
    rows = [line for edit in every for line in (*edit.old, *edit.new)]
    if len(rows) + 2 * len(every) > MOST_ROWS or max(map(len, rows)) > LONGEST_ROW:
        raise NoPatch("It is too long to be read at a glance.")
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
