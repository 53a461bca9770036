"""The loss of the best constant answer, worked out from the targets."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from gradwidget.analysis.learning.kinds import rows
from gradwidget.analysis.learning.objectives import Criterion, Objective
from gradwidget.data.trace import Trace

FEWEST_PER_CLASS = 5  # of the targets seen; with fewer, their entropy is far too low
FEWEST_ROWS = 16


def of(trace: Trace, objectives: Sequence[Objective]) -> float | None:
    """For the same loss in several steps. None where a term is of no known kind, or too few targets were seen."""
    first = objectives[0]
    if first.others or not first.criteria or not all(each.term.is_exact and each.factor > 0 for each in first.criteria):
        return None
    alike = [each.criteria for each in objectives if len(each.criteria) == len(first.criteria)]
    parts = [of_criterion(trace, steps) for steps in zip(*alike, strict=True)]
    if None in parts:
        return None
    total = sum(each.factor * (part or 0) for each, part in zip(first.criteria, parts, strict=True))
    return total / (first.backward.scale or 1) if 0 < total < math.inf else None


def of_criterion(trace: Trace, steps: Sequence[Criterion]) -> float | None:
    criterion, targets = steps[0], dict.fromkeys(each.target.id for each in steps)
    seen = [found for key in targets if (found := trace.statistics.get(key))]
    table = [row for found in seen if found.columns == seen[0].columns for row in rows(found)]
    is_whole = len(steps) > 1 and len(targets) == 1  # every step has these very targets
    if not table or not all(math.isfinite(sum(row)) for row in table) or (len(table) < FEWEST_ROWS and not is_whole):
        return None
    if criterion.measure == "classes" and criterion.target.value_kind == "int":
        ignored = criterion.op.argument("ignore_index", -100)
        counts = Counter(entry for row in table for entry in row if entry != ignored)
        is_enough = counts and (is_whole or counts.total() >= FEWEST_PER_CLASS * len(counts))
        return sum(_surprise(count / counts.total()) for count in counts.values()) if is_enough else None
    columns = list(zip(*table, strict=True))
    means = list(map(statistics.fmean, columns))
    if criterion.measure == "squared":
        return statistics.fmean((x - mean) ** 2 for column, mean in zip(columns, means, strict=True) for x in column)
    if criterion.measure == "absolute":
        middles = zip(columns, map(statistics.median, columns), strict=True)
        return statistics.fmean(abs(x - middle) for column, middle in middles for x in column)
    if criterion.measure == "other" or not all(0 <= mean <= 1 for mean in means):
        return None
    if criterion.measure == "classes":
        return sum(map(_surprise, means)) if criterion.target.shape[1:] == (len(means),) else None
    return statistics.fmean(_surprise(mean) + _surprise(1 - mean) * (criterion.measure == "binary") for mean in means)


def _surprise(share: float) -> float:
    return -share * math.log(share) if share else 0.0
