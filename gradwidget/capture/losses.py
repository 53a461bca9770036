"""The loss at every step, thinned to a bounded series."""

from __future__ import annotations

import math

MOST_POINTS = 1000
JUMP = 1000  # times the lowest loss so far: worth a closer look


class Losses:
    def __init__(self) -> None:
        self._points: list[tuple[int, float]] = []
        self._stride = 1
        self._lowest = math.inf
        self.latest: tuple[int, float] | None = None
        self.first_bad: tuple[int, float] | None = None

    def add(self, step: int, loss: float, first_in_step: bool) -> bool:
        """Returns whether this loss is the first to be NaN or infinite, or has jumped."""
        if first_in_step:
            self.latest = (step, loss)
            if not (step - 1) % self._stride:
                self._points.append(self.latest)
                if len(self._points) > MOST_POINTS:
                    self._points, self._stride = self._points[::2], self._stride * 2
        if not math.isfinite(loss):
            is_first, self.first_bad = self.first_bad is None, self.first_bad or (step, loss)
            return is_first
        if first_in_step and loss > 1e-3:
            jumped = loss > JUMP * self._lowest
            if jumped or loss < self._lowest:
                self._lowest = loss
            return jumped
        return False

    def series(self) -> tuple[tuple[int, float], ...]:
        extras = [point for point in (self.latest, self.first_bad) if point]
        return tuple(sorted(dict([*self._points, *extras]).items()))
