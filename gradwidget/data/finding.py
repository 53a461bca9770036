"""One diagnosis and the lines that it points at. In all prose here, `backticks` mark code."""

from dataclasses import dataclass, replace
from typing import Literal

from gradwidget.data.patch import Patch

MOST_SPANS, LONGEST_LINE = 8, 300

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Location:
    """A line of the user's code."""

    file: str  # "Cell In[3]", or a path
    line: int  # as the cell's gutter shows it
    source: str
    function: str = ""  # empty at the top level of a cell
    guessed: bool = False  # picked from the source text, because the line did not run in view

    def __str__(self) -> str:
        inside = f", in {self.function}" if self.function else ""
        return f"{self.file}, line {self.line}{inside}" + " (a guess from the source)" * self.guessed


@dataclass(frozen=True)
class Span:
    """A line, what it has to do with a finding, and the lines around it."""

    location: Location
    label: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Picture:
    """A finding's evidence, to be drawn. Each row has a label and its numbers.

    "classes": for each class, its share of one batch after another. "spreads": quantiles of each kind of input.
    "tokens": one row of positions, as 0 if attended, 1 if counted in the loss too, and 2 and 3 for the same in padding.
    """

    kind: Literal["classes", "spreads", "tokens"]
    caption: str
    rows: tuple[tuple[str, tuple[float, ...]], ...]


@dataclass(frozen=True)
class RateCurve:
    """The loss that copies of a model reached at each learning rate that was tried."""

    rates: tuple[float, ...]
    losses: tuple[float | None, ...]  # None where it overflowed
    start: float  # before any training
    own: float  # the run's rate
    advised: float | None = None


@dataclass(frozen=True)
class Finding:
    """One cause, however many parameters it affects."""

    code: str
    severity: Severity
    title: str
    location: Location | None = None  # the guilty line; None where the evidence shows none
    spans: tuple[Span, ...] = ()  # the guilty line first, if there is one; then the related lines
    symptom: str = ""  # what the user sees, without giving the cause away
    kind: str = ""  # the kind of cause, in general words
    what: str = ""  # what happened in this run
    why: str = ""  # why PyTorch behaves so
    fix: str = ""
    not_a_fix: str = ""
    rule_of_thumb: str = ""
    step: int | None = None  # counted from 1
    parameters: tuple[str, ...] = ()  # names of the affected parameters
    nodes: tuple[int, ...] = ()  # ids of the graph nodes where it happened
    patch: Patch | None = None  # None where the right edit is not certain
    picture: Picture | None = None
    rate_curve: RateCurve | None = None


def with_shown_source(finding: Finding) -> Finding:
    """Without the lines that no view shows: only the first span has its context, unless the diff has that."""
    if not finding.spans:
        return finding
    first, *related = finding.spans[:MOST_SPANS]
    if finding.patch:
        in_diff = {(hunk.file, row.line) for hunk in finding.patch.hunks() for row in hunk.rows}
        is_shown = (first.location.file, first.location.line) in in_diff
        first = Span(first.location, first.label, () if is_shown else first.before[-1:])
    return replace(finding, spans=(first, *(Span(span.location, span.label) for span in related)))
