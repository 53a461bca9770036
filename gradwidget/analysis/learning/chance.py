"""The loss of the best constant answer, and that of a perfect one, worked out from the targets."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gradwidget.analysis.learning import pairing
from gradwidget.analysis.learning.kinds import rows
from gradwidget.analysis.learning.objectives import Criterion, Objective
from gradwidget.data.trace import Statistics, Trace

FEWEST_PER_CLASS = 5  # of the targets seen; with fewer, their entropy is far too low
UNSEEN = 0.05  # the share of targets whose class was seen once estimates that of the classes which were never seen
FEWEST_ROWS = 16


class Bounds(NamedTuple):
    chance: float
    floor: float = 0.0  # soft and smoothed targets cannot be matched with no loss

    def times(self, factor: float) -> "Bounds":
        return Bounds(self.chance * factor, self.floor * factor)


def of(trace: Trace, objectives: Sequence[Objective]) -> Bounds | None:
    """For the same loss in several steps. None where a term is of no known kind, or too few targets were seen."""
    first = objectives[0]
    if first.others or not first.criteria or not all(each.term.is_exact and each.factor > 0 for each in first.criteria):
        return None
    alike = [each for each in objectives if len(each.criteria) == len(first.criteria)]
    chance = floor = 0.0
    for at in range(len(first.criteria)):
        if (part := of_criterion(trace, [each.criteria[at] for each in alike])) is None:
            return None
        part = part.times(statistics.fmean([*filter(None, (_weight(trace, each, at) for each in alike))] or [0]))
        chance, floor = chance + part.chance, floor + part.floor
    return Bounds(chance, floor) if floor < chance < math.inf else None


def of_even_guess(trace: Trace, objective: Objective) -> float | None:
    """The same probability for every class. It needs no targets, and chance is never above it."""
    if objective.others or len(objective.criteria) != 1 or not (criterion := objective.criteria[0]).term.is_exact:
        return None
    axis, weight = pairing.class_axis(criterion), _weight(trace, objective, 0)
    return weight * math.log(criterion.prediction.shape[axis] or 1) if axis is not None and weight > 0 else None


def of_criterion(trace: Trace, steps: Sequence[Criterion]) -> Bounds | None:
    criterion, targets = steps[0], dict.fromkeys(each.target.id for each in steps)
    seen = [found for key in targets if (found := trace.statistics.get(key))]
    is_whole = len(steps) > 1 and len(targets) == 1  # every step has these very targets
    if criterion.measure == "classes" and criterion.target.value_kind == "int":
        return _of_classes(criterion, seen, is_whole)
    table = [row for found in seen if found.columns == seen[0].columns for row in rows(found)]
    if not table or not all(math.isfinite(sum(row)) for row in table) or (len(table) < FEWEST_ROWS and not is_whole):
        return None
    columns = list(zip(*table, strict=True))
    means = list(map(statistics.fmean, columns))
    if criterion.measure == "squared":
        return Bounds(statistics.fmean((x - mean) ** 2 for row in table for x, mean in zip(row, means, strict=True)))
    if criterion.measure == "absolute":
        middles = zip(columns, map(statistics.median, columns), strict=True)
        return Bounds(statistics.fmean(abs(x - middle) for column, middle in middles for x in column))
    if criterion.measure == "other" or not all(0 <= x <= 1 for row in table for x in row):
        return None
    if criterion.measure == "classes":
        if criterion.target.shape[1:] != (len(means),):
            return None
        return Bounds(_entropy(criterion, means), statistics.fmean(_entropy(criterion, row) for row in table))

    def entropy(shares: Iterable[float]) -> float:
        return statistics.fmean(_surprise(p) + _surprise(1 - p) * (criterion.measure == "binary") for p in shares)

    return Bounds(entropy(means), entropy(x for row in table for x in row))


def _of_classes(criterion: Criterion, seen: list[Statistics], is_whole: bool) -> Bounds | None:
    counts: Counter[float] = Counter()
    for found in seen:
        counts.update(dict(found.counts) or found.entries)
    del counts[criterion.op.argument("ignore_index", -100)]
    total, singles = counts.total(), sum(count == 1 for count in counts.values())
    has_all = is_whole and all(each.counts or len(each.entries) == math.prod(criterion.target.shape) for each in seen)
    is_enough = total >= max(FEWEST_ROWS, FEWEST_PER_CLASS * len(counts)) and singles <= UNSEEN * total
    if not total or not (has_all or is_enough):
        return None
    return Bounds(_entropy(criterion, [count / total for count in counts.values()]), _entropy(criterion, [1.0]))


def _entropy(criterion: Criterion, shares: Sequence[float]) -> float:
    """After smoothing. Classes that are not listed have the share 0."""
    if not (smoothing := criterion.op.argument("label_smoothing", 0)):
        return sum(map(_surprise, shares))
    classes = criterion.prediction.shape[pairing.class_axis(criterion) or 0]
    listed = sum(_surprise(share * (1 - smoothing) + smoothing / classes) for share in shares)
    return listed + (classes - len(shares)) * _surprise(smoothing / classes)


def _weight(trace: Trace, objective: Objective, at: int) -> float:
    """How many times the loss holds the mean over the targets that count; 0 where that was not seen."""
    criterion, share = objective.criteria[at], 1.0
    if criterion.op.argument("reduction", "mean") != "mean" and criterion.target.value_kind == "int":
        counts = dict(found.counts) if (found := trace.statistics.get(criterion.target.id)) else {}
        share = 1 - counts.get(criterion.op.argument("ignore_index", -100), 0) / sum(counts.values()) if counts else 0
    return criterion.factor * criterion.term.is_exact * share / (objective.backward.scale or 1)


def _surprise(share: float) -> float:
    return -share * math.log(share) if share > 0 else 0.0
