"""Trains copies of the first weights on the kept steps: at a range of rates, and on one batch alone."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gradwidget.analysis.learning.course import ENOUGH_STEPS, NEAR
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.capture import internals
from gradwidget.capture.keeping.steps import KeptModel, Step
from gradwidget.data.experiments import Fit, Sweep
from gradwidget.data.finding import RateCurve
from gradwidget.data.operations import is_a
from gradwidget.data.wording import counted, number
from gradwidget.experiments.replay import NotPossible, OverBudget, replay, weights_of

RATES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
TRIALS = len(RATES) + 3  # with the run's own rate, and one on each side of the best
FITTING_RATES = (1e-2, 1e-3, 1e-4)
MOST_STEPS, MOST_FITTING_STEPS = 100, 300
MEMORISED, CARRIES_OVER = 0.2, 0.75  # shares of the loss of a model that has learned nothing
NEARLY_BEST = 0.2  # of the best rate's gain
ENTRIES_PER_UNIT, PRODUCTS_PER_UNIT = 20_000, 500_000  # a unit of work is about one call on a small tensor

Optimizer = tuple[type, list[dict[str, Any]]]


def work_of_a_step(model: KeptModel) -> float:
    """Forward, backward and the update, counted from shapes and not timed."""
    step, work = model.steps[0], 0.0
    for call in step.calls:
        entries, products = math.prod(call.op.shape), 0.0
        if is_a(call.op.name, "convolution", "recurrent", "attention"):
            channels = call.op.shape[1 if is_a(call.op.name, "convolution") else -1] or 1
            products = entries / channels * sum(math.prod(op.shape) for op in call.reads if op.id in step.weights)
        elif is_a(call.op.name, "product") and not is_a(call.op.name, "scale") and call.reads[0].shape:
            products = entries * call.reads[len(call.reads) > 2 and call.op.name == "addmm"].shape[-1]
        size = 10 if is_a(call.op.name, "recurrent", "attention") else 1  # these are many calls in one
        work += 3 * (size * (1 + entries / ENTRIES_PER_UNIT) + products / PRODUCTS_PER_UNIT)
    return work + sum(4 + 4 * each.shape.numel() / ENTRIES_PER_UNIT for each in model.weights.values() if each.learns)


class Retraining:
    def __init__(self, model: KeptModel, history: ModelHistory, budget: float, tell: Callable[[str], None]) -> None:
        self._model, self._history, self._tell = model, history, tell
        self._affordable = budget / work_of_a_step(model)
        self._passes = history.points[0].passes if history.points else 1  # that add up to one update

    def try_rates(self, optimizer: Optimizer, own: float) -> Sweep:
        """Where the copies learn something that carries over to batches which they have not seen, those decide."""
        kept = self._model.steps
        if self._history.has_moving_targets:  # later ones are the work of a model that has gone wrong
            kept = [each for at, each in enumerate(kept) if each.backward.iteration - kept[0].backward.iteration <= at]
        steps = min(self._steps(TRIALS * 1.5), max(self._history.steps, ENOUGH_STEPS), MOST_STEPS)
        split = len(kept) - min(len(kept) // 4, steps // 4)
        seen, unseen = kept[: min(split, steps)], kept[split:]
        starts = [self._score(part, weights_of(self._model)) for part in (seen, unseen)]
        levels = [min(each, self._history.guess or math.inf) for each in starts]
        trials: dict[float, list[float]] = {}

        def losses(*rates: float) -> tuple[dict[float, float], bool]:
            for rate in (each for each in rates if each not in trials):
                weights, course = self._train(optimizer, rate, seen, steps, self._model.max_norm)
                trials[rate] = [statistics.fmean(course[-max(steps // 5, len(seen)) :]), self._score(unseen, weights)]
            carries_over = min(each[1] for each in trials.values()) < CARRIES_OVER * levels[1]
            return {rate: trials[rate][carries_over] for rate in sorted(trials)}, carries_over

        found, _ = losses(own, *RATES)
        best = min(RATES, key=found.__getitem__)
        found, is_held_out = losses(float(f"{0.3 * best:.1g}"), float(f"{3 * best:.1g}"))
        level, lowest = levels[is_held_out], min(found.values())
        good = [rate for rate, loss in found.items() if loss <= lowest + NEARLY_BEST * (level - lowest)]
        advised = good[(len(good) - 1) // 2] if 0 <= lowest < NEAR * level else None
        shown = tuple(each if each < math.inf else None for each in found.values())
        ends = {rate: f"to {number(found[rate])} at {rate:.3g}" for rate in (own, advised) if rate is not None}
        text = (
            f"Copies of the first weights were trained for {steps} steps at each of {len(found)} learning rates. On "
            f"{'the batches of later steps' if is_held_out else 'the batches that they were trained on'}, "
            "the loss went from "
            f"{number(starts[is_held_out])} {', the rate of the run, and '.join(ends.values())}"
            + (", the rate of the run." if len(ends) == 1 else ".")
            + " No rate helped." * (advised is None)
        )
        curve = RateCurve(tuple(found), shown, starts[is_held_out], own, advised)
        return Sweep("learning rates", text, kept[0].backward.id, curve, level, steps, is_held_out)

    def fit_one_batch(self) -> Fit:
        first, steps = self._model.steps[:1], min(self._steps(2 * len(FITTING_RATES)), MOST_FITTING_STEPS)
        adam = (torch.optim.Adam, [{"params": list(self._model.weights), "lr": 1.0}])
        start, bounds = self._score(first, weights_of(self._model)), self._history.bounds
        floor = bounds.floor if bounds else 0
        goal, lowest = floor + MEMORISED * (min(start, self._history.guess or math.inf) - floor), start
        if not goal < start:
            raise NotPossible("the loss is not an error that can fall towards 0")
        for rate in FITTING_RATES:
            if not lowest < goal:
                course = self._train(adam, rate, first, steps, None, goal)[1]
                lowest, taken = min(lowest, *course), len(course)
        text = f"Trained on one batch alone, a copy took its loss from {number(start)} to {number(lowest)} "
        text += (
            f"in {counted(taken, 'step')}."
            if lowest < goal
            else f"at best, in {steps} steps at each of {len(FITTING_RATES)} rates."
        )
        return Fit("one batch", text, first[0].backward.id, lowest < goal)

    def _steps(self, trials: float) -> int:
        if self._affordable / trials < ENOUGH_STEPS:
            raise OverBudget("it would take too long")
        return int(min(self._affordable / trials, 1e6))

    def _train(
        self,
        like: Optimizer,
        rate: float,
        kept: list[Step],
        steps: int,
        max_norm: float | None,
        goal: float = -math.inf,
    ) -> tuple[dict[int, Tensor], list[float]]:
        """The rate is that of the fastest group; the others keep their share of it."""
        (kind, groups), weights, course = like, weights_of(self._model), list[float]()
        learners = {
            key: weights[key].clone().requires_grad_() for key, held in self._model.weights.items() if held.learns
        }
        weights |= learners
        top = max(each["lr"] for each in groups)
        groups = [
            each
            | {
                "params": [learners[key] for key in each["params"] if key in learners],
                "lr": rate * (each["lr"] / top if top else 1),
            }
            for each in groups
        ]
        optimizer = kind(groups, lr=1.0)
        while len(course) < steps and (not course or goal <= course[-1] < math.inf):
            self._tell(f"training a copy at the learning rate {rate:g}, step {len(course) + 1} of {steps}")
            loss = self._loss(kept[len(course) % len(kept)], weights, learns=True)
            if not loss.requires_grad:
                raise NotPossible("the loss has no gradient")
            gradients = torch.autograd.grad(loss, list(learners.values()), allow_unused=True)
            for weight, gradient in zip(learners.values(), gradients, strict=True):
                weight.grad = None if gradient is None else gradient if gradient.is_sparse else gradient.clone()
            if max_norm:
                torch.nn.utils.clip_grad_norm_(learners.values(), max_norm)
            internals.step_without_hooks(optimizer)
            course.append(self._as_logged(loss))
        return weights, course

    def _loss(self, step: Step, weights: dict[int, Tensor], learns: bool = False) -> Tensor:
        return replay(step, weights, {}, learns=learns) * (self._passes / (step.backward.scale or 1))

    def _as_logged(self, loss: Tensor) -> float:
        logged = loss.item() / self._passes * self._history.divisor
        return logged if abs(logged) < 1e30 else math.inf

    def _score(self, kept: list[Step], weights: dict[int, Tensor]) -> float:
        return statistics.fmean([self._as_logged(self._loss(each, weights)) for each in kept] or [math.inf])
