"""For each optimizer or hand-written update: how the loss went, and how far the weights moved."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from gradwidget.analysis.learning import chance, divergence
from gradwidget.analysis.learning.objectives import Criterion, Objective, Objectives
from gradwidget.analysis.training.steps import Steps
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, OptimizerStep, Trace, WeightSample

ENOUGH_STEPS = 20  # in fewer, a sound model may not have begun to learn
NEAR = 0.9  # a loss above this share of chance, or of its start, has hardly beaten it
LEARNED = 0.5  # and one below this share clearly has
MOST_TRAININGS = 16
_MOST_OBJECTIVES = 32
Samples = Mapping[int, WeightSample]


class Movement(NamedTuple):
    """How the sampled weights changed between two moments. Sizes are relative to the weights at the first."""

    overall: float
    largest: float  # of one tensor
    along_gradient: float  # the cosine with the gradient at the first: -1 for plain descent
    gradient: float
    distance: float  # of a typical entry, and not relative


class Training:
    """The updates of one set of weights."""

    def __init__(
        self, trace: Trace, timeline: Timeline, objectives: Objectives, step: Steps, updates: list[OptimizerStep]
    ) -> None:
        self._trace, self._timeline, self._objectives, self._step = trace, timeline, objectives, step
        self.updates, self.optimizer, self.held = updates, updates[0].optimizer, updates[0].held
        every = [each.iteration for each in _updates(trace, timeline)]
        earlier = [each for each in every if each < updates[0].iteration]
        later = [each for each in every if each > updates[-1].iteration]
        # An update that comes next, but only after a hole in the log, may have taken over anywhere in that hole.
        self.first, self.last = max(earlier, default=0) + 1, updates[-1].iteration if later else trace.iterations
        self._is_last = not later
        during = [each for each in timeline.completed if self.first <= each.iteration <= self.last]
        self.passes = [each for each in during if not self.held.isdisjoint(each.reached)]
        self.is_only_objective = len({each.place.site for each in during}) == 1 and len(during) == len(self.passes)

    @property
    def steps(self) -> int:
        return min(self._step(self.last), self._step.total) - self._step(self.first) + 1

    @cached_property
    def objectives(self) -> list[Objective]:
        own = [each for each in self.passes if each.roots and each.place.site == self.passes[0].place.site]
        return [self._objectives.of(each) for each in own[:_MOST_OBJECTIVES]]

    @cached_property
    def chance(self) -> float | None:
        return chance.of(self._trace, self.objectives) if self.objectives else None

    def chance_of(self, criterion: Criterion) -> float | None:
        """Of one term alone, whatever its factor in the loss."""
        return chance.of_criterion(self._trace, [criterion, criterion])

    @cached_property
    def losses(self) -> list[float]:
        """Of the first line of backward that reaches these weights."""
        own = [each for each in self.passes if each.place.site == self.passes[0].place.site]
        if self.is_only_objective and not any(each.scale for each in own):
            return [loss for iteration, loss in self._trace.losses if self.first <= iteration <= self.last]
        return [each.loss / (each.scale or 1) for each in own if each.loss is not None]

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
        return not is_steady and all(map(math.isfinite, self._tail))

    @cached_property
    def trend(self) -> int:
        """-1 where the loss fell by more than it jitters, 1 where it rose so, and else 0."""
        losses = self.losses
        if len(losses) < 2 or not all(abs(each) < 1e150 for each in losses):
            return int(len(losses) > 1 and math.isfinite(losses[0]))
        count = min(len(self._tail), len(losses) // 2)
        change = statistics.fmean(losses[-count:]) - statistics.fmean(losses[:count])
        bends = [abs(a - 2 * b + c) for a, b, c in zip(losses, losses[1:], losses[2:], strict=False)]
        noise = statistics.median(bends) / math.sqrt(count) if bends else abs(losses[0])
        is_clear = abs(change) > 2 * noise and abs(self.end - self.start) > 0.01 * abs(self.start)
        return int(math.copysign(1, change)) if is_clear and change * (self.end - self.start) > 0 else 0

    @property
    def is_at_chance(self) -> bool:
        """Or worse."""
        return self.chance is not None and not self.end < NEAR * self.chance

    @property
    def should_fall(self) -> bool:
        """Whether a flat or rising loss is news. That of a policy need not fall, nor that of a trained model."""
        roots = self.objectives[0].backward.roots if self.objectives and self.is_only_objective else ()
        has_fixed_targets = bool(roots) and not any(map(self._objectives.depends_on_a_cut, roots))
        return has_fixed_targets and min(self.losses) > 0 and (self.starts_untrained or self.trend > 0)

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
    def diverges(self) -> bool:
        lines = {each.place.site for each in self.passes}
        groups = ([each for each in self.passes if each.place.site == line] for line in lines)
        if any(divergence.of(each, self._timeline.has_holes) for each in groups):
            return True
        # A few steps can be enough to overflow, and the later ones may not have been traced.
        finite = list(itertools.takewhile(math.isfinite, self.losses))
        return (
            len(finite) > 1
            and finite[-1] > divergence.GROWTH * divergence.LOSS_GROWTH * self.typical_start > 0
            and finite[-1] == max(finite)
        )

    @cached_property
    def typical_start(self) -> float:
        """The first loss or, where tiny batches make the losses differ, the largest of the first few."""
        sizes = [
            math.prod(each.prediction.shape[:1]) for objective in self.objectives[:1] for each in objective.criteria
        ]
        is_small = not sizes or min(sizes) < 4
        return max(
            self.losses[:1] + [each for each in self.losses[1:3] if is_small and each < 100 * self.start],
            default=math.nan,
        )

    @cached_property
    def starts_untrained(self) -> bool:
        """Whether these weights were made in view, and neither loaded nor trained before."""
        loaded = {leaf for op, leaf in self._timeline.leaf_writes if op.name == "copy_"}
        is_first = not any(each.id < self.updates[0].id and each.held & self.held for each in self._timeline.updates)
        return is_first and all(self._trace.leaves[key].made and key not in loaded for key in self.held)

    @property
    def has_learned(self) -> bool:
        return self.end < LEARNED * (self.chance or self.start) and self.start > 0

    @cached_property
    def rates(self) -> list[tuple[OptimizerStep, float]]:
        """The largest of any group, at each update in the log."""
        known = ((each, [rate for rate in each.rates if rate is not None]) for each in self.updates)
        return [(each, max(rates)) for each, rates in known if rates]

    @property
    def is_warming_up(self) -> bool:
        rates = [rate for _, rate in self.rates]
        return len(rates) > 1 and rates[-1] > rates[0] and rates[-1] == max(rates)

    @cached_property
    def overall(self) -> Movement | None:
        """From the first step to the last."""
        probed = [each.samples for each in self.passes if each.samples]
        ends = [self._trace.final_samples] * self._is_last + probed[:0:-1]
        return next(filter(None, (movement(probed[0], end, self.held) for end in ends)), None) if probed else None

    @cached_property
    def single_steps(self) -> list[tuple[BackwardPass, Movement]]:
        """Each update that has a sample on both sides, with the pass before it."""
        probed = [each for each in self.passes if each.samples and each.place.site == self.passes[0].place.site]
        pairs = ((a, b) for a, b in itertools.pairwise(probed) if self._step(b) - self._step(a) == 1)
        return [(a, found) for a, b in pairs if (found := movement(a.samples, b.samples, self.held))]

    @property
    def _tail(self) -> list[float]:
        return self.losses[-max(3, len(self.losses) // 10) :] or [math.nan]


def trainings(trace: Trace, timeline: Timeline, objectives: Objectives, step: Steps) -> list[Training]:
    """An optimizer that is built anew for each step makes one training, not many."""
    groups: dict[object, list[OptimizerStep]] = {}
    for each in _updates(trace, timeline):
        if each.had_grad:
            groups.setdefault(each.optimizer if timeline.stepped[each.optimizer] > 1 else each.held, []).append(each)
    found = (Training(trace, timeline, objectives, step, each) for each in list(groups.values())[:MOST_TRAININGS])
    return [each for each in found if each.passes]


def _updates(trace: Trace, timeline: Timeline) -> list[OptimizerStep]:
    """The step of an optimizer with a closure is traced, and its own arithmetic looks like an update by hand."""
    stepped = frozenset().union(*{each.held for each in trace.optimizer_steps})
    return [each for each in timeline.updates if each.optimizer is not None or not each.held <= stepped]


def movement(before: Samples, after: Samples, leaves: frozenset[int]) -> Movement | None:
    """Only entries that had a gradient count: the others, such as unused rows of an embedding, could not move."""
    tensors = []
    for key in sorted(leaves & before.keys() & after.keys()):
        entries = zip(before[key].weights, after[key].weights, before[key].gradient, strict=False)
        if moving := [(old, new - old, gradient) for old, new, gradient in entries if gradient]:
            tensors.append(moving)
    if not tensors:
        return None
    weights, changes, gradients = zip(*itertools.chain(*tensors), strict=True)
    size, change, gradient = _typical(weights), _typical(changes), _typical(gradients)
    largest = max(
        _ratio(_typical([each[1] for each in one]), _typical([each[0] for each in one]) or size) for one in tensors
    )
    product = sum(a * b for a, b in zip(changes, gradients, strict=True)) / len(changes)
    return Movement(_ratio(change, size), largest, _ratio(product, change * gradient), _ratio(gradient, size), change)


def _typical(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.inf if part else 0.0
