"""Numbers over the steps, in the bounded form that a report keeps."""

import math
from collections.abc import Collection, Iterable, Mapping

from gradwidget.data.schema import Reading

MOST_POINTS = 240


def reading(value: float | None) -> Reading:
    if value is None:
        return None
    return float(f"{value:.5g}") if abs(value) < 1e308 else "nan" if math.isnan(value) else "inf"


def thinned(steps: Iterable[int], most: int, keep: Collection[int] = ()) -> tuple[int, ...]:
    """At most about `most` steps, spread evenly, with the first, the last and those to keep."""
    ordered = sorted(steps)
    if len(ordered) <= most:
        return tuple(ordered)
    chosen = {int(step * most / ordered[-1]): step for step in ordered[::-1]}
    return tuple(sorted({*chosen.values(), ordered[-1], *keep}))


def series(values: Mapping[int, float]) -> tuple[tuple[int, ...], tuple[Reading, ...]]:
    """The steps and their values. The first that is not finite is always among them."""
    steps = thinned(values, MOST_POINTS, sorted(step for step in values if not math.isfinite(values[step]))[:1])
    return steps, tuple(reading(values[step]) for step in steps)
