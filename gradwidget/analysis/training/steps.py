"""The step numbers that users see. A step is an update; in a run that makes none, it is an iteration."""

import itertools
import math
import statistics
from bisect import bisect_left

from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, Trace


class Steps:
    def __init__(self, trace: Trace, timeline: Timeline) -> None:
        self._timeline = timeline
        known = [(each.iteration, each.step) for each in trace.optimizer_steps if each.step]
        known = [*known, trace.last_step] if trace.last_step[1] else _written_by_hand(trace, timeline)
        self.total = known[-1][1]
        self._known = [(0, 0), *sorted(dict(known[::-1]).items())]  # (iteration, the step that ends it)

    def __call__(self, when: BackwardPass | int) -> int:
        """The step that a backward pass or an iteration works towards. Between traced steps they are spread evenly."""
        if isinstance(when, BackwardPass):
            update = self._timeline.update_after(when)
            is_its_own = update and update.iteration == when.iteration
            return update.step if update and update.step and is_its_own else self(when.iteration)
        at = bisect_left(self._known, (when, 0))
        if at in (0, len(self._known)):
            return at and self.total + 1
        (start, low), (end, high) = self._known[at - 1 : at + 1]
        return min(high, low + math.ceil((when - start) * (high - low) / (end - start)))


def _written_by_hand(trace: Trace, timeline: Timeline) -> list[tuple[int, int]]:
    """Such updates show only in traced iterations, so the others are taken to keep the usual rhythm."""
    ends = sorted({each.iteration for each in timeline.updates if each.optimizer is None and each.iteration})
    if ends and not timeline.has_holes:
        return list(zip(ends, itertools.count(1)))
    period = statistics.mode([later - earlier for earlier, later in itertools.pairwise(ends)] or [1])
    return [(trace.iterations - trace.iterations % period, trace.iterations // period)]
