"""What is noted even when nothing is traced: the iteration, the step, the loss, and whether the iteration is unusual.

This runs at every step of the tightest loop, where each call of a function shows in the benchmark.
"""

import itertools
import math
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.curves import Curves
from gradwidget.capture.losses import Losses
from gradwidget.capture.names.places import Places
from gradwidget.capture.schedule import Schedule
from gradwidget.capture.tensors import measure

_mode_count, _in_functorch, _upcoming = internals.mode_count, internals.in_functorch, sequence.upcoming
_MINUS_INF = -math.inf


class StepCounter:
    def __init__(self, schedule: Schedule, places: Places, curves: Curves) -> None:
        self._schedule, self._places, self._curves = schedule, places, curves
        self.scale: Tensor | None = None  # a GradScaler's factor, if it has multiplied a loss since the last pass
        self.losses = Losses()
        self.count = 0
        self.seq = self.previous_seq = 0  # autograd's counter at the latest pass, and at the one before
        self.line = 0  # the user's stack of lines at the latest pass
        self.repeats = False  # the pass before it came from the same line
        self.accumulated = False  # some pass was a `backward()`, and not `autograd.grad`
        self._lines_in_iteration: set[int] = set()
        self.count_at_update = 0
        self._pattern: tuple[int, bool, bool] | None = None
        self._settled = False  # the last two passes were alike, and each was an iteration with one loss
        self._is_on_cuda = False
        self._last_routine = -1  # the `count` of the latest pass that was routine
        self.optimizer: Callable[[], Any] = lambda: None  # the latest to step, weakly held
        self.lone_optimizer = 0  # its number, if it made the last two steps alone, with a gradient for all it holds
        self.steps = self.iteration_of_step = 0
        self._numbers: dict[int, tuple[weakref.ref[Any], int]] = {}  # of optimizers, by their id
        self._next_number = itertools.count(1).__next__
        self._count_at_step: dict[int, int] = {}  # by an optimizer's number
        self.in_step: set[int] = set()  # the optimizers that have taken their turn in the latest step
        self.turns_before = 0  # how many did in the step before
        self._newcomer = 0  # one that joined that step, and had never stepped before

    def is_routine(self, roots: Any) -> bool:
        """Counts the pass if it is one more round of a settled loop; else `count_backward` must take a closer look."""
        schedule, root = self._schedule, roots[0]
        iteration = schedule.iteration + 1
        if not self._settled or iteration >= schedule.quiet_until or type(root) is not Tensor:
            return False
        if _mode_count() or _in_functorch() or root.ndim or (self._is_on_cuda and internals.in_cuda_graph()):
            return False
        optimizer, seq, count, losses = self.optimizer(), _upcoming(), self.count, self.losses
        uncleared = optimizer is not None and optimizer.param_groups[0]["params"][0].grad is not None
        if (seq - self.seq, uncleared, count == self.count_at_update) != self._pattern:
            return False
        loss: object = root.tolist()
        if type(loss) is not float:
            return False
        if self.scale is not None:
            loss = self._unscaled(loss)
        if not _MINUS_INF < loss < losses.ceiling:
            return False
        schedule.iteration, self.previous_seq, self.seq, self.scale = iteration, self.seq, seq, None
        self.count = self._last_routine = count + 1
        self._curves.add_loss(self.line, loss)
        if iteration < losses.next_point:
            losses.latest = (iteration, loss)
        else:
            losses.add(iteration, loss, True)
        return True

    def is_routine_update(self, optimizer: Any) -> bool:
        """Counts the step if it is the usual one after such a pass: one optimizer, and a gradient for all it holds."""
        count = self.count
        if count != self._last_routine or count - self.count_at_update != 1:
            return False
        if not self.lone_optimizer or optimizer is not self.optimizer():
            return False
        for group in optimizer.param_groups:
            for tensor in group["params"]:
                if tensor.grad is None:
                    return False
        self.count_at_update = self._count_at_step[self.lone_optimizer] = count
        self.steps += 1
        self.iteration_of_step = self._schedule.iteration
        self._curves.add_routine_update(optimizer, self.lone_optimizer, self.steps, self.iteration_of_step)
        return True

    def count_backward(self, roots: Any, accumulates: bool) -> float | None:
        """Returns the loss as it was backpropagated, where it is one number."""
        schedule, seq, optimizer = self._schedule, sequence.upcoming(), self.optimizer()
        uncleared = optimizer is not None and optimizer.param_groups[0]["params"][0].grad is not None
        line = self._places.line_key(sys._getframe(1))
        pattern = (seq - self.seq, uncleared, self.count == self.count_at_update)
        self.repeats, self.line, self.previous_seq, self.seq = line == self.line, line, self.seq, seq
        is_alike, self._pattern, self._settled = self.repeats and pattern == self._pattern, pattern, False
        self.count += 1
        is_first = self._count_iteration(line, accumulates)
        schedule.observe((line, *pattern[1:]), pattern[0])

        loss = measure.number(roots[0]) if roots and accumulates else None
        if loss is not None:
            self._curves.add_loss(line, unscaled := self._unscaled(loss))
            if self.losses.add(schedule.iteration, unscaled, is_first):
                schedule.look_closer()
            self._settled, self._is_on_cuda, self.scale = is_alike, roots[0].is_cuda, None
        return loss

    def _unscaled(self, loss: float) -> float:
        return loss / (measure.number(self.scale) or 1)

    def number_of(self, optimizer: object) -> int:
        """Its `id()` will not do: whether the next optimizer inherits that is a matter of chance.

        Nor will the inventory's key, whose record would show an optimizer with no traced step as one that never steps.
        """
        reference, number = self._numbers.get(id(optimizer), (None, 0))
        if reference is None or reference() is not optimizer:
            self._count_at_step.pop(number, None)
            number = self._next_number()
            self._numbers[id(optimizer)] = weakref.ref(optimizer), number
        return number

    def count_update(self, stepping: object) -> bool:
        """A step is an update that follows a backward pass. Optimizers that take turns in one iteration share it."""
        optimizer = self.number_of(stepping)
        previous, self._count_at_step[optimizer] = self._count_at_step.get(optimizer, 0), self.count
        if previous == self.count:
            return False
        if optimizer in self.in_step or self._schedule.iteration != self.iteration_of_step:
            self.steps += 1 + (optimizer == self._newcomer)  # it was not taking turns, but starting a loop of its own
            self.turns_before = len(self.in_step)
            self.in_step, self._newcomer, self.iteration_of_step = {optimizer}, 0, self._schedule.iteration
        else:
            self.in_step.add(optimizer)
            self._newcomer = optimizer if not previous and self.steps > 1 else 0
        if not internals.in_transform():
            self._curves.add_update(stepping, optimizer, self.steps, self._schedule.iteration)
        return True

    def comes_round_again(self, frame: FrameType) -> bool:
        """Whether a backward pass from here would begin a new iteration."""
        return self._places.line_key(frame) in self._lines_in_iteration

    def _count_iteration(self, line: int, accumulates: bool) -> bool:
        """One ends when a backward line comes round again. `autograd.grad` counts only where nothing else does."""
        if self.accumulated and not accumulates:
            return False
        if accumulates and not self.accumulated:
            self.accumulated, self._lines_in_iteration, self._schedule.iteration = True, set(), 0
        if line in self._lines_in_iteration or not self._lines_in_iteration:
            self._lines_in_iteration = {line}
            self._schedule.begin_iteration()
            return True
        self._lines_in_iteration.add(line)
        return False
