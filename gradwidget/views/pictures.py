"""A finding's picture as strips of cells, which need no script and no image, and so show wherever the report does."""

import bisect
import itertools
from typing import NamedTuple

from gradwidget.data.finding import Picture
from gradwidget.data.wording import number

MOST_ROWS, MOST_CELLS, BINS = 10, 128, 64
_BLUE = "31,119,220"
# By a position's number in the picture: its colour, its letter in plain text, and what it is.
_POSITIONS = (
    ("rgba(128,128,128,0.55)", "a", "attended, not in the loss"),
    (f"rgb({_BLUE})", "L", "attended and in the loss"),
    ("rgba(128,128,128,0.15)", ".", "padding"),
    ("rgb(229,110,20)", "!", "padding, and in the loss"),
)


class Cell(NamedTuple):
    colour: str
    letter: str


class Strips(NamedTuple):
    rows: list[tuple[str, list[Cell]]]
    ends: tuple[str, str]  # what the left and the right end stand for
    key: list[tuple[Cell, str]]


def strips(picture: Picture) -> Strips:
    rows = [(label, values[:MOST_CELLS]) for label, values in picture.rows[:MOST_ROWS] if values]
    if picture.kind == "tokens":
        kinds = [(label, [_POSITIONS[min(max(int(each), 0), 3)] for each in values]) for label, values in rows]
        key = [(Cell(*each[:2]), each[2]) for each in _POSITIONS if any(each in row for _, row in kinds)]
        return Strips(
            [(label, [Cell(*each[:2]) for each in row]) for label, row in kinds], ("first token", "last"), key
        )
    if picture.kind == "classes" or not rows:
        return Strips([(label, [*map(_shade, values)]) for label, values in rows], ("first batch", "last"), [])
    low, high = min(min(values) for _, values in rows), max(max(values) for _, values in rows)
    edges = [low + (high - low) * at / BINS for at in range(1, BINS)]
    return Strips([(label, _density(values, edges)) for label, values in rows], (number(low), number(high)), [])


def plain(picture: Picture) -> list[str]:
    drawn = strips(picture)
    width = max((len(label) for label, _ in drawn.rows), default=0)
    lines = [
        f"{label:>{width}} |{''.join(each.letter for each in row[:: 1 + len(row) // 81])}|" for label, row in drawn.rows
    ]
    key = "; ".join(f"{cell.letter} {meaning}" for cell, meaning in drawn.key) or " to ".join(drawn.ends)
    return [f"    {each}" for each in (*lines, " " * (width + 2) + key)]


def _shade(share: float) -> Cell:
    share = min(max(share, 0), 1)
    return Cell(f"rgba({_BLUE},{share:.2f})", " .:+#"[0 if not share else 1 + min(int(share * 4), 3)])


def _density(quantiles: tuple[float, ...], edges: list[float]) -> list[Cell]:
    """Between two quantiles lies the same share of the values."""
    mass = [0.0] * BINS
    for low, high in itertools.pairwise(quantiles):
        bins = range(bisect.bisect(edges, low), bisect.bisect(edges, high) + 1)
        for at in bins:
            mass[at] += 1 / len(bins)
    return [_shade(each and 0.15 + 0.85 * each / max(mass)) for each in mass]
