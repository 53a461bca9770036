"""Decides which iterations are traced. It counts work, never time, so the same cell gives the same report.

Tracing goes on until the steps repeat. For a while longer, operations are still listened to, so that a new line of
code brings tracing back at once. After that only steps are counted, and tracing comes back now and then.
"""

import math
from collections import Counter
from collections.abc import Hashable

BUDGET = 20_000  # units traced from the start, if the steps do not repeat; one is about one operation on a small tensor
SMALL_BUDGET = 1_500  # the same if they do: so little that stopping sooner would save nothing noticeable
ENTRIES_PER_UNIT = 10_000
REPEATS = 2  # iterations with nothing new in them
LISTENING = 6_000  # operations, at about a fifth of the cost of tracing them
WATCHING = 20_000  # operations among which batches are looked at, in training; scoring has as many again to spend
EARNED = 1  # more of those for scoring, by each iteration
HEAVY = 10_000_000  # weights times rows, from which a step takes so long that it can afford `HEAVY_SHARE` times as many
HEAVY_SHARE = 20
PER_PASS = 20  # of those: what it costs to step aside for backward and the update
STEP_LIMIT = 30_000  # operations between two backward passes, after which the rest of that step goes unseen
RETURNS = 4  # before the first backward, tracing comes back for new lines this often, and shares one more such limit
IDLE_LIMIT = 10_000  # operations in a row on plain data, after which tracing waits for one with a gradient
STALE_LIMIT = 1_000  # operations in a row that build no graph and are not new, as in a long evaluation
WINDOW = 3  # whole iterations traced when detail comes back
CLOSER_WINDOW = 6  # the same after an unusual iteration: enough for the rules to tell a pattern from an exception
LARGE_WINDOW = 3_000  # operations and nodes, beyond which two iterations with nothing new are enough
GROWTH = 1.25  # of the iteration's number from one window to the next
FEWEST_STEPS_BETWEEN = 40  # three times as many after a large window
EXTRA_WINDOWS = 4  # unusual iterations that may each open a window, between two planned ones
SIZES = 3  # of graph that one line has made with the same operations, after which another size is no news
_MOST_PATTERNS = 4096
_MOST_IDLE_UPDATES = 1000


class Schedule:
    def __init__(self, trace_all: bool, is_cut_short: bool = False) -> None:
        """A run that `--steps` cuts short gets the whole budget, since those few steps are all there is to see."""
        self.trace_all = trace_all
        self.detailed = True
        self.listening = LISTENING  # operations that may still be listened to, while not detailed
        self.watching = WATCHING  # the same for a look at batches; during a round of scoring, what that has left
        self.is_scoring, self._share = False, 1
        self._kept = self._granted = self._scoring_cost = self._last_round = 0
        self.spent = 0.0
        self.operations = 0  # and graph nodes, since tracing last began
        self.since_pass = 0  # operations since the last backward pass
        self.idle = 0  # operations since the last one that had to do with gradients
        self.stale = 0  # operations since the last one that was new, or made a node
        self.seen: set[Hashable] = set()  # the kinds of operation that have been traced
        self.unbroken = False  # nothing has gone unseen since the last backward pass
        self.iteration = 0  # one is counted when its first backward begins
        self.first_untraced: int | None = None
        self.unusual_iterations: list[int] = []
        self.next_window = math.inf
        self.quiet_until: float = 0  # the iteration before which nothing is traced or listened to, if all goes as usual
        self._small_budget = BUDGET if is_cut_short else min(SMALL_BUDGET, BUDGET)
        self._news_at = 0  # the latest iteration with a new kind of operation
        self._opened_at = 0  # the last iteration before the present window
        self._until = WINDOW  # the last iteration that is traced whatever it costs
        self._windows_left = self._phases = EXTRA_WINDOWS
        self._owes_steps = False  # new code brought tracing back, and the steps after it are yet to be seen
        self._idle_updates = self._last_update = 0
        self._patterns: set[Hashable] = set()
        self._sizes: Counter[Hashable] = Counter()

    @property
    def listens(self) -> bool:
        return self.listening > 0 or self.watching > 0

    def begin_scoring(self) -> bool:
        """A round of scoring is looked at whole or not at all, so that its losses can be compared."""
        credit = self._share * (WATCHING + EARNED * self.iteration) - self._scoring_cost
        if self.is_scoring or credit <= self._last_round:
            return False
        self._kept, self._granted, self.watching = self.watching, credit, credit
        self.is_scoring, self.quiet_until = True, 0
        return True

    def end_scoring(self) -> None:
        if self.is_scoring:
            self._last_round = self._granted - self.watching
            self._scoring_cost += self._last_round
            self.is_scoring, self.watching = False, self._kept

    def weigh(self, work: int) -> None:
        if work >= HEAVY and self._share == 1:
            self._share, self.watching = HEAVY_SHARE, self.watching + HEAVY_SHARE * WATCHING

    def note_new(self, kind: Hashable) -> None:
        self.seen.add(kind)
        self._news_at, self.stale = self.iteration + 1, 0

    def observe(self, pattern: Hashable, size: int = 0) -> None:
        """Note what a step looks like from outside. One that looks new brings detail back."""
        if (pattern, size) in self._patterns or self._sizes[pattern] >= SIZES:
            return
        if len(self._patterns) < _MOST_PATTERNS:
            self._patterns.add((pattern, size))
            if self.unbroken and self._news_at < self.iteration:  # as episodes or sequences vary in length
                self._sizes[pattern] += 1
        if self._windows_left and (self.iteration > WINDOW or not self.detailed):
            self._windows_left -= 1
            self.look_closer()

    def look_closer(self) -> None:
        if not self.detailed or self.iteration == self._opened_at:
            self.unusual_iterations.append(self.iteration)
        self._open_window(CLOSER_WINDOW)

    def begin_phase(self) -> None:
        """A new optimizer or a first evaluation starts a new stage, whose first steps are where its mistakes show."""
        if not self.detailed and self._phases:
            self._phases -= 1
            self.hear_new_line()

    def hear_new_line(self) -> None:
        self.unusual_iterations.append(self.iteration + 1)
        self._owes_steps = True
        self._open_window(CLOSER_WINDOW)

    def begin_iteration(self) -> None:
        self.iteration += 1
        self._owes_steps = False
        self.end_scoring()
        self.listening -= PER_PASS * (not self.detailed)
        self.watching -= PER_PASS
        if self.iteration >= self.next_window:
            self._windows_left = self._phases = EXTRA_WINDOWS
            self._plan()
            self._open_window(WINDOW)
        self.quiet_until = 0 if self.detailed or self.listens else self.next_window

    def end_pass(self, is_in_order: bool) -> None:
        """`is_in_order` says that nothing has shown which further steps might explain."""
        if not self.detailed or self.trace_all:
            return
        repeats = self.iteration >= self._news_at + REPEATS and is_in_order
        is_large = self.operations > (LARGE_WINDOW if repeats and self._opened_at else STEP_LIMIT)
        # Two steps show what one hands to the next; with very large ones, that must do.
        is_enough = self.iteration >= self._until or (is_large and self.iteration >= self._opened_at + 2)
        if is_enough and self.spent > (self._small_budget if repeats else BUDGET):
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

    def is_stale(self) -> bool:
        """Whether, after some training, the code keeps repeating something else."""
        return self.iteration >= WINDOW and self.spent > self._small_budget and not self.trace_all

    def give_up(self) -> None:
        if self.first_untraced is None:
            self.first_untraced, self._windows_left = self.iteration + 1, EXTRA_WINDOWS
            self._plan()
        if self.operations > LARGE_WINDOW:
            self.next_window = max(self.next_window, self._opened_at + 3 * FEWEST_STEPS_BETWEEN)
        if self._owes_steps:
            self.next_window, self._owes_steps = self.iteration + 1, False
        if self.spent > BUDGET:
            self.listening = 0
        self.detailed, self.operations, self.stale = False, 0, 0

    def _open_window(self, steps: int) -> None:
        self.quiet_until = 0
        if self.detailed:
            self._until = max(self._until, self.iteration + steps)
        else:
            self.detailed, self._opened_at, self._until = True, self.iteration, self.iteration + steps

    def _plan(self) -> None:
        self.next_window = max(self.iteration * GROWTH, self.iteration + FEWEST_STEPS_BETWEEN)
