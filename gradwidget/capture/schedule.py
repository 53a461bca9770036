"""Decides which steps are traced in detail. It counts work, never time, so the same cell gives the same report."""

from __future__ import annotations

import math
from collections.abc import Hashable

BUDGET = 20_000  # units traced from the start; one unit is about one operation on a small tensor
ENTRIES_PER_UNIT = 10_000
STEP_LIMIT = 30_000  # operations between two backward passes, after which the rest of that step goes unseen
IDLE_LIMIT = 10_000  # operations in a row on plain data, after which tracing waits for one with a gradient
WINDOW = 3  # whole steps traced when detail comes back
GROWTH = 1.25  # of the step number from one window to the next
FEWEST_STEPS_BETWEEN = 40
ALARMS = 4  # surprises that may each open a window, between two planned ones
_MOST_HABITS = 4096
_MOST_IDLE_UPDATES = 1000


class Schedule:
    def __init__(self, trace_all: bool) -> None:
        self.trace_all = trace_all
        self.detailed = True
        self.spent = 0.0
        self.operations = 0  # and graph nodes, since tracing last began
        self.step = 0  # counts a step when its first backward begins
        self.first_untraced: int | None = None
        self._until = WINDOW  # last step that is traced whatever it costs
        self.next_window = math.inf
        self._alarms = ALARMS
        self._idle_updates = self._step_of_last_update = 0
        self._habits: set[Hashable] = set()

    def is_surprise(self, habit: Hashable) -> bool:
        """Note what a step looks like from outside. One that looks new brings detail back."""
        if habit in self._habits:
            return False
        if len(self._habits) < _MOST_HABITS:
            self._habits.add(habit)
        if self.detailed or not self._alarms:
            return False
        self._alarms -= 1
        self.open_window()
        return True

    def open_window(self) -> None:
        self.detailed, self._until = True, self.step + WINDOW

    def begin_step(self) -> None:
        self.step += 1
        if self.step >= self.next_window:
            self._alarms = ALARMS
            self._plan()
            self.open_window()

    def end_pass(self) -> None:
        # Two steps show what one hands to the next; with very large ones, that must do.
        is_enough = self.step >= self._until or (self.operations > STEP_LIMIT and self.step == self._until - 1)
        if self.detailed and self.spent > BUDGET and is_enough and not self.trace_all:
            self.give_up()

    def end_update(self) -> None:
        """A loop that never calls backward has no steps, but must run out of budget all the same."""
        if self.spent > 2 * BUDGET and not self.trace_all and self.step == self._step_of_last_update:
            self._idle_updates += 1
            if self._idle_updates > _MOST_IDLE_UPDATES:
                self.give_up()
        else:
            self._idle_updates = 0
        self._step_of_last_update = self.step

    def give_up(self) -> None:
        self.detailed, self.operations = False, 0
        if self.first_untraced is None:
            self.first_untraced = self.step + 1
            self._plan()

    def _plan(self) -> None:
        self.next_window = max(self.step * GROWTH, self.step + FEWEST_STEPS_BETWEEN)
