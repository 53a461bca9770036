"""Numbers, shapes and names, written the same way in every view."""

import math
import re
from collections.abc import Iterator, Sequence

from gradwidget.data.schema import CellSummary, Parameter, Reading, ReportData, Verdict
from gradwidget.data.wording import counted

_HUGE = 1e6  # a step of 0.001 times such a gradient still moves the weights by a thousand
STATUS_WORDS = {"ok": "ok", "none": "None", "zero": "zero", "non-finite": "NaN/Inf", "frozen": "frozen"}
LEVEL_SIGNS = {"healthy": "✓", "unknown": "?", "note": "i", "warning": "!", "error": "✕"}

# XML forbids these even when escaped, and UTF-8 has no lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def tone(verdict: Verdict) -> str:
    """A run with no fault that did not learn either has not earned the green tick."""
    return "note" if verdict.note and verdict.level == "healthy" else verdict.level


def status_word(parameter: Parameter) -> str:
    is_huge = parameter.status == "ok" and (parameter.grad_norm or 0) >= _HUGE
    return "huge" if is_huge else STATUS_WORDS[parameter.status]


def rounded(value: Reading, digits: int = 3) -> Reading:
    """Only the digits that a view shows, as strict JSON."""
    if value is None or isinstance(value, str):
        return value
    if math.isfinite(value):
        return float(f"{value:.{digits}g}")
    return "nan" if math.isnan(value) else "inf"


def shape(sizes: Sequence[int] | None) -> str:
    if sizes is None:
        return ""
    return "×".join(map(str, sizes)) or "scalar"


def clip(text: str, limit: int) -> str:
    text = _UNPRINTABLE.sub("\ufffd", text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_name(name: str, limit: int = 160) -> str:
    """Shorten from the left: the end of a dotted name is what tells it from its neighbours."""
    short = clip(name[::-1], limit)[::-1]
    return short if len(name) <= limit else re.sub(r"^…\w*\.(?=.{8})", "…", short)


def prose_pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of prose, and whether backticks marked it as code."""
    for index, piece in enumerate(re.split(r"`([^`]+)`", text)):
        if piece:
            yield piece, index % 2 == 1


def checks_line(report: ReportData) -> str:
    """What the verdict covers."""
    states = {"failed": "Failed", "passed": "Passed", "not checked": "Not checked"}
    areas = {word: [each.area for each in report.checks if each.state == state] for state, word in states.items()}
    return " ".join(f"{word}: {', '.join(found)}." for word, found in areas.items() if found)


def cell_summary(cell: CellSummary) -> str:
    steps = counted(cell.steps, "step")
    parts = [f"It made {steps}." if cell.steps and steps not in cell.learning else "", cell.learning]
    if cell.raised:
        parts.append(f"It raised {cell.raised}{', as its tag allows' if cell.may_raise else ''}.")
    parts.append(f"Findings: {', '.join(f'`{code}`' for code in cell.codes) or 'none'}.")
    return " ".join(filter(None, parts))
