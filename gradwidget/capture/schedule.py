"""Decides which iterations are traced. It counts work, never time, so the same cell gives the same report."""

import math
from collections.abc import Hashable

BUDGET = 20_000  # units traced from the start; one unit is about one operation on a small tensor
ENTRIES_PER_UNIT = 10_000
STEP_LIMIT = 30_000  # operations between two backward passes, after which the rest of that step goes unseen
RETURNS = 4  # before the first backward, tracing comes back for new lines this often, and shares one more such limit
IDLE_LIMIT = 10_000  # operations in a row on plain data, after which tracing waits for one with a gradient
WINDOW = 3  # whole iterations traced when detail comes back
CLOSER_WINDOW = 6  # the same after an unusual iteration: enough for the rules to tell a pattern from an exception
GROWTH = 1.25  # of the iteration's number from one window to the next
FEWEST_STEPS_BETWEEN = 40
EXTRA_WINDOWS = 4  # unusual iterations that may each open a window, between two planned ones
_MOST_PATTERNS = 4096
_MOST_IDLE_UPDATES = 1000


class Schedule:
    def __init__(self, trace_all: bool) -> None:
        self.trace_all = trace_all
        self.detailed = True
        self.spent = 0.0
        self.operations = 0  # and graph nodes, since tracing last began
        self.since_pass = 0  # operations since the last backward pass
        self.idle = 0  # operations since the last one that had to do with gradients
        self.unbroken = False  # nothing has gone unseen since the last backward pass
        self.iteration = 0  # one is counted when its first backward begins
        self.first_untraced: int | None = None
        self.unusual_iterations: list[int] = []
        self._opened_at = 0  # the last iteration before the present window
        self._until = WINDOW  # the last iteration that is traced whatever it costs
        self.next_window = math.inf
        self._windows_left = self._phases = EXTRA_WINDOWS
        self._idle_updates = self._last_update = 0
        self._patterns: set[Hashable] = set()

    def observe(self, pattern: Hashable) -> None:
        """Note what a step looks like from outside. One that looks new brings detail back."""
        if pattern not in self._patterns:
            if len(self._patterns) < _MOST_PATTERNS:
                self._patterns.add(pattern)
            if self._windows_left and (self.iteration > WINDOW or not self.detailed):
                self._windows_left -= 1
                self.look_closer()

    def look_closer(self) -> None:
        if not self.detailed or self.iteration == self._opened_at:
            self.unusual_iterations.append(self.iteration)
        self._open_window(CLOSER_WINDOW)

    def begin_phase(self) -> None:
        """A new optimizer starts a new stage of training, whose first steps are where its mistakes show."""
        if not self.detailed and self._phases:
            self._phases -= 1
            self._open_window(CLOSER_WINDOW)

    def begin_iteration(self) -> None:
        self.iteration += 1
        if self.iteration >= self.next_window:
            self._windows_left = self._phases = EXTRA_WINDOWS
            self._plan()
            self._open_window(WINDOW)

    def end_pass(self) -> None:
        # Two steps show what one hands to the next; with very large ones, that must do.
        is_enough = self.iteration >= self._until or (
            self.operations > STEP_LIMIT and self.iteration >= self._opened_at + 2
        )
        if self.detailed and self.spent > BUDGET and is_enough and not self.trace_all:
            self.give_up()

    def end_update(self) -> None:
        """A loop that never calls backward has no steps, but must run out of budget all the same."""
        if self.spent > 2 * BUDGET and not self.trace_all and self.iteration == self._last_update:
            self._idle_updates += 1
            if self._idle_updates > _MOST_IDLE_UPDATES:
                self.give_up()
        else:
            self._idle_updates = 0
        self._last_update = self.iteration

    def give_up(self) -> None:
        self.detailed, self.operations = False, 0
        if self.first_untraced is None:
            self.first_untraced, self._windows_left = self.iteration + 1, EXTRA_WINDOWS
            self._plan()

    def _open_window(self, steps: int) -> None:
        if self.detailed:
            self._until = max(self._until, self.iteration + steps)
        else:
            self.detailed, self._opened_at, self._until = True, self.iteration, self.iteration + steps

    def _plan(self) -> None:
        self.next_window = max(self.iteration * GROWTH, self.iteration + FEWEST_STEPS_BETWEEN)
