"""The history of each model that the run trained, over all its steps, and the judgement of whether it learned."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

from gradwidget.analysis.learning.course import ENOUGH_STEPS, LEARNED, NEAR, Course, is_still_rising
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.operations import plain_name
from gradwidget.data.trace import Curve, Op

if TYPE_CHECKING:
    from gradwidget.analysis.facts import Facts

Unjudged = Literal[
    "few steps",
    "warm-up",
    "still falling",
    "several losses",
    "moving targets",
    "unknown loss",
    "changed loss",
    "trained",
]
Failed = Literal["at chance", "flat", "rose", "relapsed", "no gradient", "zero weights", "not finite", "unbounded"]
Judgement = Literal["learned"] | Unjudged | Failed
STILL = 0.01  # of the size of the weights
FEWEST_RISING = 5  # steps, after which a loss that has doubled is no accident


class ModelHistory(Course):
    """One loss, and the weights that are updated by it. Several optimizers may share the work, or follow each other."""

    def __init__(self, facts: Facts, curves: list[Curve], trainings: list[Training]) -> None:
        super().__init__(facts.trace, facts.objectives)
        self._facts, self.curves, self.trainings = facts, curves, trainings
        numbers = {point.optimizer for curve in curves for point in curve.points}
        self.updates = [each for each in facts.trace.optimizer_steps if each.number in numbers] or [
            update for each in trainings for update in each.updates
        ]
        self.held: frozenset[int] = frozenset().union(*{each.held for each in self.updates})
        if curves:
            # A model whose steps were never traced shares its line, and so the form of its loss, with one that was.
            alike = [each for each in facts.timeline.completed if each.line == curves[0].line]
            self.passes = [each for each in alike if not self.held.isdisjoint(each.reached)]
            self.passes = self.passes if any(each.roots for each in self.passes) else alike
            self.steps = curves[0].updates
            self.follow(curves[0])
            self.span = self.points[0].iteration, self.points[-1].iteration
        else:
            own = trainings[0]
            self.passes, self.steps, self.losses, self.latest = own.passes, own.steps, own.losses, own.latest
            self.span = own.first, own.last

    @cached_property
    def judgement(self) -> Judgement:
        if self.spoiled_leaves or not any(map(math.isfinite, self.losses[-2:] or [0])):
            return "not finite"
        if self.steps < 2 or len(self.losses) < 2:
            return "few steps"
        if not self.objectives:
            return self._by_its_fall("unknown loss")
        if self._has_rivals:
            return "several losses"
        if self.has_moving_targets:
            return "moving targets"
        if any(each.op.name in ("input", "apply") and not each.op.leaf for each in self.objectives[0].others):
            return "unknown loss"  # its last operations ran out of view
        if self._changes_its_terms:
            return self._failure or self._by_its_fall("changed loss")
        return self._failure or (self._judged() if self._should_fall else self._by_its_fall("unknown loss"))

    @property
    def has_failed(self) -> bool:
        return self.judgement in get_args(Failed)

    @property
    def ends_with_nan(self) -> bool:
        return any(math.isnan(each.weight_norm or 0) for each in self.curves)

    @cached_property
    def spoiled_leaves(self) -> list[int]:
        """Those that end as NaN or infinity. One that began so holds a mask, or was never used."""
        first = {key: norm for each in self.passes[::-1] for key, norm in each.weights.items() if key in self.held}
        leaves = self._trace.leaves
        return [
            key
            for key, norm in first.items()
            if math.isfinite(norm) and not math.isfinite(leaves[key].weight_norm or 0)
        ]

    @property
    def guess(self) -> float | None:
        """Chance, or else a number that is no lower."""
        return self.chance or self.even_guess

    @property
    def is_warming_up(self) -> bool:
        if is_still_rising(self.point_rates):
            return True
        still = (each for each in self.trainings if each.overall and each.overall.overall < STILL)
        return self._facts.is_cut_short and any(map(self._facts.pending.rate_may_rise, still))

    @cached_property
    def signed_error(self) -> Op | None:
        """The subtraction, where the loss is the plain mean of prediction minus target."""
        flow, roots = self._facts.flow, self.objectives[0].backward.roots if self.objectives else ()
        op = flow.ops.get(roots[0]) if roots else None
        while op and plain_name(op.name) in ("mean", "sum", "div", "squeeze", "view") and len(op.inputs) == 1:
            op = flow.ops.get(op.inputs[0])
        data = [
            each for each in flow.operands(op) if not each.requires_grad and each.shape and not flow.depends(each.id)
        ]
        return op if op and plain_name(op.name) == "sub" and data else None

    def _by_its_fall(self, otherwise: Unjudged) -> Judgement:
        return "learned" if self.trend < 0 and not self._is_no_better_than_a_guess else otherwise

    @property
    def _failure(self) -> Failed | None:
        """What shows in a run of any length."""
        if self.curves and self.curves[0].weight_norm == 0 and self.end != 0:
            return "zero weights"
        if self.signed_error and self.end < 0 and self.trend < 0 and self.steps >= FEWEST_RISING:
            return "unbounded"
        return None

    def _judged(self) -> Judgement:
        guess, is_long = self.guess, self.steps >= ENOUGH_STEPS
        if self.has_blown_up or (self.steps >= FEWEST_RISING and self._has_risen(2)):
            return "rose"
        if is_long and self._has_relapsed:
            return "relapsed"
        if self.trend < 0 and not self._is_no_better_than_a_guess:
            return "learned"
        if self._was_trained_before:
            return "trained"
        last = [each for each in self.passes if each.norms and not self.held.isdisjoint(each.reached)][-2:]
        if last and not any(norm for each in last for norm in each.norms.values()) and not self.has_learned:
            return "no gradient"
        if not is_long:
            return "few steps"
        if self.is_warming_up:
            return "warm-up"
        if self.trend < 0 and (self._facts.is_cut_short or not self.has_levelled_off):
            return "still falling"
        if self.trend > 0:
            return "rose"
        if guess and self._is_no_better_than_a_guess:
            return "at chance"
        if self.end < NEAR * self.start:  # and yet within its own jitter
            return "learned" if self.end < LEARNED * self.start else "few steps"
        return "flat"

    def _has_risen(self, times: float) -> bool:
        return self.trend > 0 and self.end > times * max(self.typical_start, self.guess or math.inf)

    @property
    def _is_no_better_than_a_guess(self) -> bool:
        return self.is_at_chance if self.bounds else bool(self.even_guess and self.end > 0.97 * self.even_guess)

    @property
    def _has_relapsed(self) -> bool:
        """It has given back more than half of what it had clearly gained."""
        top, best = min(self.typical_start, self.guess or math.inf), self.best
        gain = top - best
        return (
            gain > max((1 - NEAR) * top, 4 * self.noise) and self.end > best + gain / 2 + 2 * self.noise * self.jitters
        )

    @property
    def _was_trained_before(self) -> bool:
        """A model that is good from its first step, and stays so, has little left to learn."""
        if self.guess:
            return self.share_of_chance(self.end) < NEAR if self.bounds else self.end < LEARNED * self.guess
        earlier = [each for each in self._facts.histories if each.span[1] < self.span[0]]
        return self.end < 1e-3 or any(each.judgement == "learned" and self.end < 2 * each.end for each in earlier)

    @property
    def _should_fall(self) -> bool:
        """The loss of a policy need not, nor one whose targets a second model makes."""
        flow, objective = self._facts.flow, self.objectives[0]
        behind = flow.upstream([each.target.id for each in objective.criteria], lambda op: True)
        if any(op.leaf is not None for op in behind) or min(self.losses) < 0:
            return False
        if objective.criteria and not objective.others:
            return all(each.factor > 0 for each in objective.criteria)
        is_weighted = any(each.is_weighted and each.factor <= 0 for each in objective.others)
        return not is_weighted and not any(map(self._objectives.depends_on_a_cut, objective.backward.roots))

    @property
    def _changes_its_terms(self) -> bool:
        last = self._objectives.of(next(each for each in self.passes[::-1] if each.roots))
        first_lines, last_lines = (
            {one.op.place.site for one in (*each.others, *(criterion.term for criterion in each.criteria))}
            for each in (self.objectives[0], last)
        )
        return first_lines < last_lines and not self.has_blown_up

    @property
    def _has_rivals(self) -> bool:
        """Whether another loss works on these weights, or on those that this one goes through, at the same time."""
        flow, first = self._facts.flow, self.objectives[0].backward
        touched = flow.mask(self.held)
        if self.held & first.reached and first.roots[0] in flow.ops:
            touched |= flow.depends(first.roots[0])
        others = (each for each in self._facts.histories if each is not self and _overlap(self, each))
        if any(
            each.single_steps and all(one.along_gradient > 0 for _, one in each.single_steps)
            for each in self.trainings[1:]
        ):
            return True  # one optimizer climbs, as that of a constraint's multiplier does
        has_two_lines = not self.curves and len({each.place.site for each in self.passes}) > 1
        return has_two_lines or any(flow.mask(each.held) & touched for each in others)


def _overlap(one: ModelHistory, other: ModelHistory) -> bool:
    return one.span[0] <= other.span[1] and other.span[0] <= one.span[1]


def of(facts: Facts) -> list[ModelHistory]:
    """Optimizers that step on the same losses, as an encoder's and a decoder's do, make one history."""
    groups: dict[object, list[Curve]] = {}
    for curve in facts.trace.curves:
        groups.setdefault((curve.line, repr(curve.first_loss), curve.points[0].iteration), []).append(curve)
    found = []
    for curves in groups.values():
        numbers = {point.optimizer for curve in curves for point in curve.points}
        found.append(ModelHistory(facts, curves, [each for each in facts.trainings if each.numbers & numbers]))
    found += [ModelHistory(facts, [], [each]) for each in facts.trainings if each.optimizer is None]
    # A pass before the loop, to look at the gradients, is no training of its own.
    return [each for each in found if each.steps > 1] or found[-1:]
