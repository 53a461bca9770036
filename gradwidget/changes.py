"""One line on what an edit fixed and what it broke."""

from __future__ import annotations

import difflib
from collections import deque
from typing import NamedTuple

from gradwidget.schema import ReportData

ALIKE = 0.6  # share of lines by which a cell with no id is taken for an earlier one, edited


class _Seen(NamedTuple):
    cell_id: str | None
    lines: list[str]
    codes: list[str]


class Changes:
    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque(maxlen=100)

    def since_last_run(self, cell_id: str | None, cell: str, report: ReportData) -> str | None:
        codes = list(dict.fromkeys(each.code for each in report.findings if each.severity != "note"))
        now = _Seen(cell_id, [line.strip() for line in cell.splitlines() if line.strip()], codes)
        earlier = next((each for each in reversed(self._seen) if _is_same_cell(each, now)), None)
        if report.verdict.level == "unknown" and not report.silenced:
            return None  # a run that broke off early, or has no backward, proves nothing fixed
        self._seen.append(now)
        if earlier is None or not (earlier.codes or codes) or earlier[1:] == now[1:]:
            return None
        parts = {
            "fixed": [code for code in earlier.codes if code not in codes and code not in report.silenced],
            "new": [code for code in codes if code not in earlier.codes],
            "still there": [code for code in codes if code in earlier.codes],
        }
        told = [f"{name}: {', '.join(f'`{code}`' for code in found)}" for name, found in parts.items() if found]
        return f"Since the last run of this cell, {'; '.join(told)}." if told else None


def _is_same_cell(earlier: _Seen, now: _Seen) -> bool:
    if earlier.cell_id and now.cell_id:
        return earlier.cell_id == now.cell_id
    return difflib.SequenceMatcher(None, earlier.lines, now.lines).ratio() >= ALIKE
