"""How one loss went over a run, and whether that says anything about learning."""

import itertools
import math
import statistics
from collections.abc import Sequence
from functools import cached_property

from gradwidget.analysis.learning import chance
from gradwidget.analysis.learning.objectives import Objective, Objectives
from gradwidget.data.trace import BackwardPass, Curve, Point, Trace

ENOUGH_STEPS = 20  # in fewer, a sound model may not have begun to learn
NEAR = 0.9  # a loss above this share of chance, or of its start, has hardly beaten it
LEARNED = 0.5  # and one below this share clearly has
BLOWN_UP = 5  # times both the first loss and chance; no batch of a sound run differs so much
_MOST_OBJECTIVES = 32


class Course:
    """Losses are those that the user logs: without a GradScaler's factor, and before any division for accumulation."""

    passes: list[BackwardPass]  # those in the log
    steps: int
    losses: list[float]
    latest: list[float]  # at each of the last updates, where `losses` is thinned
    divisor: float = 1

    def __init__(self, trace: Trace, objectives: Objectives) -> None:
        self._trace, self._objectives = trace, objectives
        self.points: list[Point] = []

    def follow(self, curve: Curve, optimizers: set[int] | None = None) -> None:
        """Take the losses from a curve, or from the stretch of it that these optimizers made."""

        def own(points: Sequence[Point]) -> list[Point]:
            return [each for each in points if optimizers is None or each.optimizer in optimizers]

        self.points = own(curve.points)
        self.points += [each for each in own(curve.latest[-1:]) if each not in self.points[-1:]]
        traced = [each for each in self.passes if each.roots and each.line == curve.line]
        # A closure clears the gradients before each of its passes, and the last one speaks for the update.
        cleared = (clear for clear in self._trace.zero_grads if traced[1:] and traced[0].id < clear.id < traced[1].id)
        is_closure = any(not clear.leaves.isdisjoint(traced[0].reached) for clear in cleared)
        count = 1 if is_closure else statistics.mode([each.passes for each in self.points] or [1])
        self.divisor = self._objectives.divisor(traced, count)
        self.losses, self.latest = (
            [(each.last_loss if is_closure else each.loss) * self.divisor for each in points]
            for points in (self.points, own(curve.latest))
        )
        if is_closure and self.points[:1] == list(curve.points[:1]) and self.points[0].passes > 1:
            self.losses.insert(0, curve.first_loss)

    @property
    def point_rates(self) -> list[float]:
        """The largest learning rate of any group, at each point of the curve."""
        return [max(filter(None, each.rates), default=0) for each in self.points]

    @cached_property
    def objectives(self) -> list[Objective]:
        own = [each for each in self.passes if each.roots and each.place.site == self.passes[0].place.site]
        return [self._objectives.of(each) for each in own[:_MOST_OBJECTIVES]]

    @cached_property
    def bounds(self) -> chance.Bounds | None:
        found = chance.of(self._trace, self.objectives) if self.objectives else None
        return found and found.times(self.divisor)

    @property
    def chance(self) -> float | None:
        return self.bounds.chance if self.bounds else None

    @property
    def start(self) -> float:
        return self.losses[0] if self.losses else math.nan

    @cached_property
    def end(self) -> float:
        """The last loss or, where batches make it jitter, the mean of the last ones."""
        return statistics.fmean(self._tail) if self.jitters else self._tail[-1]

    @cached_property
    def jitters(self) -> bool:
        pairs = list(itertools.pairwise(self._tail))
        is_steady = all(a >= b for a, b in pairs) or all(a <= b for a, b in pairs)
        return not is_steady and all(abs(each) < 1e150 for each in self._tail)

    @cached_property
    def noise(self) -> float:
        """About how far one loss lies from its neighbours."""
        losses = [each for each in self.losses if abs(each) < 1e150]
        bends = [abs(a - 2 * b + c) for a, b, c in zip(losses, losses[1:], losses[2:], strict=False)]
        return statistics.median(bends) if bends else abs(self.start)

    @cached_property
    def trend(self) -> int:
        """-1 where the loss fell by more than it jitters, 1 where it rose so, and else 0."""
        losses = self.losses
        if len(losses) < 2 or not all(abs(each) < 1e150 for each in losses):
            return int(len(losses) > 1 and math.isfinite(losses[0]))
        count = min(len(self._tail), len(losses) // 2)
        change = statistics.fmean(self._tail[-count:]) - statistics.fmean(losses[:count])
        is_clear = abs(change) > 2 * self.noise / math.sqrt(count)
        is_clear = is_clear and abs(self.end - self.start) > 0.01 * abs(self.start)
        return int(math.copysign(1, change)) if is_clear and change * (self.end - self.start) > 0 else 0

    def share_of_chance(self, loss: float) -> float:
        """1 at chance, and 0 for a perfect fit."""
        return (loss - self.bounds.floor) / (self.bounds.chance - self.bounds.floor) if self.bounds else math.nan

    @property
    def is_at_chance(self) -> bool:
        """Or worse."""
        return self.bounds is not None and not self.share_of_chance(self.end) < NEAR

    @property
    def has_learned(self) -> bool:
        return (self.share_of_chance(self.end) < LEARNED if self.bounds else self.end < LEARNED * self.start) and (
            self.start > 0
        )

    @property
    def has_moving_targets(self) -> bool:
        """Where a model makes the targets or draws the actions, as an agent does, the loss shows no progress."""
        return any(not self._objectives.is_fixed(one.target) for each in self.objectives[:1] for one in each.criteria)

    @property
    def has_levelled_off(self) -> bool:
        """Whether the second half of the run gained next to nothing."""
        half = self.losses[len(self.losses) // 2 :]
        count = max(len(half) // 3, 1)
        return bool(half) and not statistics.fmean(half[-count:]) < 0.97 * statistics.fmean(half[:count])

    @cached_property
    def typical_start(self) -> float:
        """The first loss or, where tiny batches make the losses differ, the largest of the first few."""
        sizes = [math.prod(one.prediction.shape[:1]) for each in self.objectives[:1] for one in each.criteria]
        is_small = not sizes or min(sizes) < 4
        early = [each for each in self.losses[1:3] if is_small and each < 100 * self.start]
        return max(self.losses[:1] + early, default=math.nan)

    @cached_property
    def even_guess(self) -> float | None:
        found = chance.of_even_guess(self._trace, self.objectives[0]) if self.objectives else None
        return found and found * self.divisor

    @property
    def has_blown_up(self) -> bool:
        """It leapt to many times its start and chance, and stayed there."""
        if len(self.losses) < 4 or not 0 < self.start < math.inf:
            return False
        last = statistics.median(each if each == each else math.inf for each in self._tail[-5:])
        if guess := self.chance or self.even_guess:
            return BLOWN_UP * max(self.typical_start, guess) < last < math.inf
        # A model that has converged leaps from next to nothing whenever a new optimizer starts on it.
        return max(2 * BLOWN_UP * self.typical_start, 1) < last < math.inf

    @property
    def best(self) -> float:
        """The lowest that the loss stayed at for a while."""
        count = max(3, len(self.losses) // 20)
        return min(
            statistics.median(self.losses[at : at + count]) for at in range(max(len(self.losses) - count + 1, 1))
        )

    @cached_property
    def _tail(self) -> list[float]:
        """The last tenth, unless the very last updates are far worse than that."""
        tail, last = self.losses[-max(3, len(self.losses) // 10) :] or [math.nan], self.latest[-3:]
        is_worse = len(last) == 3 and min(last) > statistics.median(tail) + 5 * self.noise
        return last if is_worse and min(last) > 2 * statistics.median(tail) > 0 else tail


def is_still_rising(rates: Sequence[float]) -> bool:
    return len(rates) > 1 and rates[0] < rates[-1] == max(rates)
