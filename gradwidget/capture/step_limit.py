"""`--steps`: ends the user's code as soon as it has made enough steps, or has shown that it makes none."""

import sys
from collections import Counter

from gradwidget.capture import internals
from gradwidget.capture.state import CellState
from gradwidget.capture.unwinding import Unwinding

# Iterations with no update, or updates with no backward, after which the missing call is not going to come.
PATIENCE = 100
ACCUMULATION_PATIENCE = 2000  # where gradients have only been adding up, as they do for a very large batch


class StepLimit:
    def __init__(self, cell: CellState, steps: int) -> None:
        self._cell, self._steps = cell, steps
        self._idle: Counter[int] = Counter()  # steps of each optimizer since the last backward pass
        self._last_round = (0, 0)  # the iteration, and the count of passes when it was first met
        self._unwinding = Unwinding(cell)
        self.release = self._unwinding.release

    def after_update(self, optimizer: int) -> None:
        """Where optimizers take turns, the last step goes on until each has had its turn."""
        cell, counter = self._cell, self._cell.counter
        self._idle[optimizer] += 1
        turns = counter.turns_before if counter.steps > 1 else len(cell.inventory.optimizers)
        is_done = counter.steps > self._steps or (counter.steps == self._steps and len(counter.in_step) >= turns)
        if is_done or self._idle[optimizer] >= self._steps + PATIENCE * bool(counter.count):
            self._stop()

    def before_backward(self) -> None:
        """An update that is written by hand cannot be seen in every step, so there an iteration counts as one."""
        cell, counter, iteration = self._cell, self._cell.counter, self._cell.schedule.iteration
        self._idle.clear()
        patience = PATIENCE if len(cell.zero_grads) > 1 else ACCUMULATION_PATIENCE
        allowed = counter.iteration_of_step + max(self._steps, patience) if cell.inventory.optimizers else self._steps
        if iteration != self._last_round[0]:
            self._last_round = iteration, counter.count
        is_due = counter.steps >= self._steps or iteration >= allowed
        # After a `backward()`, the calls of `autograd.grad` are no rounds of their own.
        has_left_the_loop = counter.count - self._last_round[1] >= max(self._steps, ACCUMULATION_PATIENCE)
        if has_left_the_loop or (is_due and counter.comes_round_again(sys._getframe(1))):
            self._stop()

    def _stop(self) -> None:
        if not internals.in_backward() and not internals.in_transform():
            self._unwinding.stop()
