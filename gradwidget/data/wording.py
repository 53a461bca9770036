"""Numbers, lists and the names of options, written the same way by the rules and the views."""

import math
from typing import Literal, NamedTuple

Subject = Literal["cell", "block", "script"]


class Words(NamedTuple):
    """What to type, which depends on whether a magic, `watch()` or the command made the report."""

    trace_all: str
    numeric: str
    explain: str
    earlier_code: str
    watch_earlier_code: str
    all_experiments: str = "`--experiments all`"


WORDS: dict[Subject, Words] = {
    "cell": Words(
        "`--trace all`", "`--numeric`", "%gradcheck explain", "an earlier cell", "`%gradcheck on` watches every cell"
    ),
    "block": Words(
        '`trace="all"`',
        "`numeric=True`",
        "gradwidget --explain",
        "code above the block",
        "a `watch()` that starts earlier sees more",
        '`experiments="all"`',
    ),
    "script": Words(
        "`--trace all`",
        "`--numeric`",
        "gradwidget --explain",
        "code that was not traced",
        "`--trace all` traces everything",
    ),
}


def number(value: float | str | None) -> str:
    """A saved report holds NaN and infinity as text, and None where nothing was measured."""
    if value is None:
        return ""
    return "NaN" if math.isnan(value := float(value)) else f"{value + 0.0:.3g}".replace("inf", "Inf")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(parts: list[str], most: int = 3) -> str:
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)
