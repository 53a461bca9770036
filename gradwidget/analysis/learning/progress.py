"""For each optimizer or hand-written update: how the loss went, and how far the weights moved."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

from gradwidget.analysis.learning import chance, divergence
from gradwidget.analysis.learning.course import Course, is_still_rising
from gradwidget.analysis.learning.objectives import Criterion, Objectives
from gradwidget.analysis.training.steps import Steps
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, OptimizerStep, Trace, WeightSample

MOST_TRAININGS = 16
Samples = Mapping[int, WeightSample]


class Movement(NamedTuple):
    """How the sampled weights changed between two moments. Sizes are relative to the weights at the first."""

    overall: float
    largest: float  # of one tensor
    along_gradient: float  # the cosine with the gradient at the first: -1 for plain descent
    gradient: float
    distance: float  # of a typical entry, and not relative
    median: float  # of the tensors; in `overall`, the norm layers with their weights of 1 outweigh the others


class Training(Course):
    """The updates of one set of weights."""

    def __init__(
        self, trace: Trace, timeline: Timeline, objectives: Objectives, step: Steps, updates: list[OptimizerStep]
    ) -> None:
        super().__init__(trace, objectives)
        self._timeline, self._step = timeline, step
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
        self.steps = min(step(self.last), step.total) - step(self.first) + 1
        own, numbers = [each for each in self.passes if each.place.site == self.passes[0].place.site], self.numbers
        curves = (each for each in trace.curves if any(point.optimizer in numbers for point in each.points))
        self.curve = next((each for each in curves if own and each.line == own[0].line), None)
        if self.curve and {each.line for each in own} == {self.curve.line}:
            self.follow(self.curve, None if len(numbers) > 1 else numbers)
            if {each.optimizer for each in self.curve.points} == numbers:
                self.steps = self.curve.updates
        elif self.is_only_objective and not any(each.scale for each in own):
            self.losses = self.latest = [loss for at, loss in trace.losses if self.first <= at <= self.last]
        else:
            self.losses = self.latest = [each.loss / (each.scale or 1) for each in own if each.loss is not None]

    @property
    def numbers(self) -> set[int]:
        return {each.number for each in self.updates}

    def chance_of(self, criterion: Criterion) -> float | None:
        """Of one term alone, whatever its factor in the loss."""
        found = chance.of_criterion(self._trace, [criterion, criterion])
        return found.chance if found else None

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
    def starts_untrained(self) -> bool:
        """Whether these weights were made in view, and neither loaded nor trained before."""
        loaded = {leaf for op, leaf in self._timeline.leaf_writes if op.name == "copy_"}
        is_first = not any(each.id < self.updates[0].id and each.held & self.held for each in self._timeline.updates)
        return is_first and all(self._trace.leaves[key].made and key not in loaded for key in self.held)

    @property
    def is_pretrained(self) -> bool:
        return 2 * sum(self._trace.leaves[key].origin == "loaded" for key in self.held) > len(self.held)

    @cached_property
    def rates(self) -> list[tuple[OptimizerStep, float]]:
        """The largest of any group, at each update in the log."""
        known = ((each, [rate for rate in each.rates if rate is not None]) for each in self.updates)
        return [(each, max(rates)) for each, rates in known if rates]

    @cached_property
    def idle_group(self) -> frozenset[int]:
        """The leaves that get gradients in a group whose rate is always 0, beside a group that does learn."""
        groups = self._trace.optimizers[self.optimizer].groups if self.optimizer and self.steps > 1 else ()
        rates = [each.rates for each in (*self.updates, *(self.curve.points if self.curve else ()))]  # type: ignore[attr-defined]
        idle = [group for at, group in enumerate(groups) if all(each[at : at + 1] in ((0,), ()) for each in rates)]
        return self.updates[-1].had_grad & frozenset().union(*idle) if len(idle) < len(groups) else frozenset()

    @cached_property
    def every_rate(self) -> list[float]:
        """The largest of any group, in the steps that were not traced too."""
        return self.point_rates or [rate for _, rate in self.rates]

    @property
    def is_warming_up(self) -> bool:
        return is_still_rising(self.every_rate)

    @cached_property
    def overall(self) -> Movement | None:
        """From the first step to the end, or to the last step if a checkpoint took the weights back after it."""
        probed = [each.samples for each in self.passes if each.samples]
        ends = [self._trace.final_samples] * self._is_last + probed[:0:-1]
        found = filter(None, (movement(probed[0], end, self.held) for end in ends if probed))
        return max(itertools.islice(found, 2), default=None)

    @cached_property
    def single_steps(self) -> list[tuple[BackwardPass, Movement]]:
        """Each update that has a sample on both sides, with the pass before it."""
        probed = [each for each in self.passes if each.samples and each.place.site == self.passes[0].place.site]
        pairs = ((a, b) for a, b in itertools.pairwise(probed) if self._step(b) - self._step(a) == 1)
        return [(a, found) for a, b in pairs if (found := movement(a.samples, b.samples, self.held))]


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
    shares = [
        _ratio(_typical([each[1] for each in one]), _typical([each[0] for each in one]) or size) for one in tensors
    ]
    product = sum(a * b for a, b in zip(changes, gradients, strict=True)) / len(changes)
    cosine = _ratio(product, change * gradient)
    return Movement(_ratio(change, size), max(shares), cosine, _ratio(gradient, size), change, median(shares))


def _typical(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.inf if part else 0.0
