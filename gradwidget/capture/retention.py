"""Keeps the log bounded. Under `--trace all` it keeps its start, its end, and the steps in which NaN appeared."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from gradwidget.capture.tensors.values import Values
from gradwidget.data.gaps import Gaps
from gradwidget.data.trace import LASTING, BackwardPass

KEPT = 20_000  # ticks of the clock that a long log keeps from its start, and as many from its end
LARGE_STEPS = 3  # times KEPT, where the last two steps need more
# Records are freed about as fast as they are made, so the garbage collector, a sixth of the cost, never starts.
STRIDE = 128
_ID = attrgetter("id")


class Retention:
    def __init__(
        self,
        since: int,
        tick: Callable[[], int],
        gaps: Gaps,
        values: Values,
        passes: list[BackwardPass],
        events: Sequence[list[Any]],
    ) -> None:
        """`events` are the other lists of records, each in the order of their `id`."""
        self._tick, self._gaps, self._values, self._passes, self._events = tick, gaps, values, passes, events
        self._scanned = since
        self._decided = since + KEPT  # what lies before this has been dropped, or is kept for good
        self._onsets: set[tuple[bool, bool]] = set()
        self._drop(0, since - KEPT)  # of earlier cells
        values.forget_dead(since - KEPT)

    def thin(self) -> None:
        now = self._tick()
        if now - KEPT - self._decided < STRIDE:
            return
        two_steps_back = self._passes[-2].id if len(self._passes) > 1 else 0
        end = max(self._start_of_step(min(now - KEPT, two_steps_back)), now - LARGE_STEPS * KEPT)
        lead = KEPT // 8
        for onset in self._onsets_before(end + lead):
            self._drop_up_to(max(self._start_of_step(onset - lead), onset - KEPT))
            self._decided = max(self._decided, onset + 1)
        self._drop_up_to(end)

    def _start_of_step(self, moment: int) -> int:
        at = bisect_left(self._passes, moment, key=_ID)
        return self._passes[at - 1].id + 1 if at else 0

    def _onsets_before(self, end: int) -> list[int]:
        """The first NaN of each kind: in the loss or not, lasting or not. A GradScaler provokes ones that pass."""
        found, passes = [], self._passes
        for at in range(len(passes))[_between(passes, self._scanned, end)]:
            if _is_non_finite(record := passes[at]):
                kind = (math.isfinite(record.loss or 0), all(map(_is_non_finite, passes[at : at + LASTING])))
                if kind not in self._onsets:
                    self._onsets.add(kind)
                    found.append(record.id)
        self._scanned = max(self._scanned, end)
        return found

    def _drop_up_to(self, end: int) -> None:
        if end > self._decided:
            self._drop(self._decided, end)
            self._decided = end
            self._gaps.add("Every step was traced, but the log keeps only the start and the end of so long a run.")

    def _drop(self, start: int, end: int) -> None:
        self._values.drop(start, end)
        span = _between(self._passes, start, end)
        self._passes[span] = probed = [record for record in self._passes[span] if record.flows]
        for record in probed:
            record.traced = False
        for records in self._events:
            del records[_between(records, start, end)]


def _is_non_finite(record: BackwardPass) -> bool:
    return bool(record.non_finite_grads) or not math.isfinite(record.loss or 0)


def _between(records: list[Any], start: int, end: int) -> slice:
    return slice(bisect_left(records, start, key=_ID), bisect_left(records, end, key=_ID))
