"""Which cells are versions of each other, and one line on what an edit fixed and what it broke."""

from __future__ import annotations

import difflib
import itertools
import re
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gradwidget.data.finding import Finding
    from gradwidget.data.schema import ReportData

ALIKE = 0.6  # share of lines by which a cell with no id is taken for an earlier one, edited
Cell = tuple[str | None, str]  # the front end's id for it, and its text
FIX_LINE = re.compile(r"^%gradcheck[ \t]+fix[ \t]*(#.*)?$\n?", re.MULTILINE)
_NEW_AT_EVERY_RUN = re.compile(r"vscode-notebook-cell:.*\.interactive#")  # VS Code's Interactive Window


def identify(shell: Any, info: Any) -> Cell:
    """Colab puts its id where IPython does not look, and early versions of IPython know of no ids."""
    metadata = (getattr(shell, "parent_header", None) or {}).get("metadata") or {}
    cell_id = getattr(info, "cell_id", None) or metadata.get("colab", {}).get("cell_id")
    return None if _NEW_AT_EVERY_RUN.match(str(cell_id)) else cell_id, info.raw_cell or ""


class History:
    """The cells that have run lately, checked or not."""

    def __init__(self) -> None:
        self.cells: deque[Cell] = deque(maxlen=200)

    def latest_version(self, text: str, repaired: str) -> str:
        """Of the cell that ran as this text. Its repair counts as a version, in whichever cell it ran."""
        cells = list(self.cells)
        at = next((at for at in reversed(range(len(cells))) if same_code(cells[at][1], text)), len(cells))
        versions = (each[1] for each in cells[at:] if is_same_cell(cells[at], each) or same_code(each[1], repaired))
        return FIX_LINE.sub("", [text, *versions][-1])

    def since(self, text: str) -> list[str]:
        """The cells after the last one that ran as this text."""
        return [
            *itertools.takewhile(lambda each: not same_code(each, text), (each for _, each in reversed(self.cells)))
        ]


class _Seen(NamedTuple):
    cell: Cell
    alarms: dict[str, Finding]  # the first of each code
    models: frozenset[str]  # the variables that hold what it trained

    def goes_on_in(self, cell: Cell) -> bool:
        patches = [each.patch for each in self.alarms.values() if each.patch]
        is_its_repair = any(
            patch.is_for(label, self.cell[1]) and same_code(patch.repaired(label, self.cell[1]), cell[1])
            for patch in patches
            for label in patch.cells
        )
        return is_its_repair or is_same_cell(self.cell, cell)


class Changes:
    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque(maxlen=100)

    def is_a_version(self, earlier: Cell, now: Cell) -> bool:
        return any(each.cell == earlier and each.goes_on_in(now) for each in self._seen)

    def since_last_run(self, cell_id: str | None, text: str, report: ReportData) -> str | None:
        if report.verdict.level == "unknown" and report.verdict.doubt:
            return None  # a run that broke off early, or has no backward, proves nothing fixed
        cell = (cell_id, text)
        now = {each.code: each for each in report.findings[::-1] if each.severity != "note"}
        models = frozenset(re.split(r"[.\[]", each.name)[0] for each in report.parameters if each.name[0] != "<")
        # Without an id, a copy of a loop that trains another model looks just like an edit.
        versions = (each for each in reversed(self._seen) if cell_id or each.models & models or not each.models)
        earlier = next((each for each in versions if each.goes_on_in(cell)), _Seen(cell, now, models))
        undecided = {code: each for code, each in earlier.alarms.items() if not _would_show(each, report)}
        self._seen.append(_Seen(cell, undecided | now, models))
        parts = {
            "fixed": earlier.alarms.keys() - now.keys() - undecided.keys(),
            "new": now.keys() - earlier.alarms.keys(),
            "still there": now.keys() & earlier.alarms.keys(),
        }
        if earlier.cell[1] == text and not (parts["fixed"] or parts["new"]):
            return None
        told = [f"{name}: {', '.join(f'`{code}`' for code in sorted(found))}" for name, found in parts.items() if found]
        return f"Since the last run of this cell, {'; '.join(told)}." if told else None


def _would_show(finding: Finding, report: ReportData) -> bool:
    """Whether this run went far enough to meet an earlier finding again."""
    notes = [each.code for each in report.findings if each.severity == "note"]
    if finding.code in (*report.silenced, *notes) or (report.error and finding.severity != "error"):
        return False
    return report.history.total_steps + bool(report.error) >= (finding.step or 1)


def is_same_cell(earlier: Cell, now: Cell) -> bool:
    if earlier[0] or now[0]:
        return earlier[0] == now[0]
    before, after = ([line.strip() for line in _lines(text)] for _, text in (earlier, now))
    return difflib.SequenceMatcher(None, before, after).ratio() >= ALIKE


def same_code(one: str, other: str) -> bool:
    return _lines(one) == _lines(other)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]
