"""The loss and the learning rates at every update, kept apart for each model and thinned to a bounded size."""

import math
import weakref
from collections import deque
from typing import Any

from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.names.inventory import Inventory, parameters_of
from gradwidget.capture.tensors import measure
from gradwidget.capture.tensors.storages import Storages
from gradwidget.data.gaps import Gaps
from gradwidget.data.trace import Curve, Point

MOST_CURVES, MOST_POINTS, LATEST = 64, 1000, 32

Pending = list[Any]  # of one line since the last update: the sum of its losses, their number, the first and the last


class _Series:
    def __init__(self, first_loss: float) -> None:
        self.first_loss, self.updates, self.stride, self.optimizer = first_loss, 0, 1, 0
        self.points: list[tuple[Any, ...]] = []
        self.latest: deque[tuple[Any, ...]] = deque(maxlen=LATEST)

    def add(self, step: int, iteration: int, optimizer: int, pending: Pending, groups: list[dict[str, Any]]) -> None:
        total, passes, _, last = pending
        rates = []
        for group in groups:  # this runs at every step, and a comprehension would cost a call
            rates.append(rate if type(rate := group.get("lr")) is float else rate_of(group))
        self.latest.append(point := (step, iteration, optimizer, total / passes, passes, last, tuple(rates)))
        if not self.updates % self.stride or optimizer != self.optimizer:
            self.points.append(point)
            self.optimizer = optimizer
            if len(self.points) > MOST_POINTS:
                self.points, self.stride = self.points[::2], self.stride * 2
        self.updates += 1


class Curves:
    def __init__(self, storages: Storages, inventory: Inventory, gaps: Gaps) -> None:
        self._storages, self._inventory, self._gaps = storages, inventory, gaps
        self._series: dict[tuple[int, int], _Series] = {}
        self._pending: dict[int, Pending] = {}
        self._taken: dict[int, Pending] = {}  # by the latest update; other optimizers may step on the same losses
        self._last: _Series | None = None
        self._weights: dict[int, int] = {}  # by an optimizer's number
        self._ends: dict[int, tuple[int, weakref.finalize[..., Any]]] = {}
        self._weight_norms: dict[int, float] = {}

    def add_loss(self, line: int, loss: float) -> None:
        if pending := self._pending.get(line):
            pending[0], pending[1], pending[3] = pending[0] + loss, pending[1] + 1, loss
        else:
            self._pending[line] = [loss, 1, loss, loss]

    def add_update(self, optimizer: Any, number: int, step: int, iteration: int) -> None:
        if self._pending:
            self._taken, self._pending = self._pending, {}
        weights, self._last = self._weights_of(optimizer, number), None
        for line, pending in self._taken.items() if weights else ():
            if (weights, line) not in self._series and len(self._series) == MOST_CURVES:
                self._gaps.add(f"Only the first {MOST_CURVES} models and losses were followed from step to step.")
                continue
            self._last = self._series.get((weights, line)) or _Series(pending[2])
            self._series[weights, line] = self._last
            self._last.add(step, iteration, number, pending, optimizer.param_groups)

    def add_routine_update(self, optimizer: Any, number: int, step: int, iteration: int) -> None:
        """The same optimizer as last time, after one pass of the same line."""
        self._taken, self._pending = self._pending, {}
        for pending in self._taken.values() if self._last else ():
            self._last.add(step, iteration, number, pending, optimizer.param_groups)  # type: ignore[union-attr]

    def read_weights(self) -> None:
        """At the end of the cell."""
        for _, end in list(self._ends.values()):
            end()

    def snapshot(self) -> tuple[Curve, ...]:
        def points(raw: Any) -> tuple[Point, ...]:
            return tuple(map(Point._make, list(raw)))

        norms = self._weight_norms
        return tuple(
            Curve(line, key, each.updates, each.first_loss, points(each.points), points(each.latest), norms.get(key))
            for (key, line), each in list(self._series.items())
        )

    def _weights_of(self, optimizer: Any, number: int) -> int:
        is_its_first_step = number not in self._weights
        if is_its_first_step:
            if len(self._weights) > MOST_POINTS:
                self._weights.clear()
            self._weights[number] = next((self._storages.of(each).key for each in parameters_of(optimizer)), 0)
        key = self._weights[number]
        # A model that lives in a function is gone by the end of the cell, so it is read as its optimizer is freed.
        watcher, end = self._ends.get(key, (0, None))
        if len(self._ends) < MOST_CURVES if end is None else watcher != number and not is_its_first_step:
            if end:
                end.detach()
            self._ends[key] = number, weakref.finalize(optimizer, self._read, key, parameters_of(optimizer))
            self._ends[key][1].atexit = False
        return key

    def _read(self, key: int, tensors: list[Tensor]) -> None:
        with self._gaps.guard("read the last weights"), internals.unobserved():
            if internals.in_transform():
                return
            norms = measure.weight_norms({at: each for at, each in enumerate(tensors) if each.requires_grad})
            for at, norm in norms.items():
                if (leaf := self._inventory.known_leaf(tensors[at])) is not None:
                    self._inventory.leaves[leaf].weight_norm = norm
            if norms:
                sizes = norms.values()
                self._weight_norms[key] = math.nan if any(map(math.isnan, sizes)) else math.hypot(*sizes)


def rate_of(group: dict[str, Any]) -> float | None:
    rate = group.get("lr")
    return float(rate) if isinstance(rate, (int, float)) else measure.number(rate)
