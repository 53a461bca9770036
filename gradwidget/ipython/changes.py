"""One line on what an edit fixed and what it broke."""

from __future__ import annotations

import difflib
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gradwidget.data.finding import Finding
    from gradwidget.data.schema import ReportData

ALIKE = 0.6  # share of lines by which a cell with no id is taken for an earlier one, edited
Cell = tuple[str | None, str]  # the front end's id for it, and its text


class _Seen(NamedTuple):
    cell: Cell
    alarms: dict[str, Finding]  # the first of each code


class Changes:
    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque(maxlen=100)

    def since_last_run(self, cell_id: str | None, text: str, report: ReportData) -> str | None:
        if report.verdict.level == "unknown":
            return None  # a run that broke off early, or has no backward, proves nothing fixed
        cell = (cell_id, text)
        now = {each.code: each for each in report.findings[::-1] if each.severity != "note"}
        earlier = next((each for each in reversed(self._seen) if is_same_cell(each.cell, cell)), _Seen(cell, now))
        undecided = {code: each for code, each in earlier.alarms.items() if not _would_show(each, report)}
        self._seen.append(_Seen(cell, undecided | now))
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
    if finding.code in report.silenced or (report.error and finding.severity != "error"):
        return False
    return report.history.total_steps + bool(report.error) >= (finding.step or 1)


def is_same_cell(earlier: Cell, now: Cell) -> bool:
    if earlier[0] or now[0]:
        return earlier[0] == now[0]
    before, after = ([line.strip() for line in text.splitlines() if line.strip()] for _, text in (earlier, now))
    return difflib.SequenceMatcher(None, before, after).ratio() >= ALIKE
