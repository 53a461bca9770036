"""The loss at every iteration, thinned to a bounded series."""

import math

MOST_POINTS = 1000
JUMP = 1000  # times the lowest loss so far: worth a closer look


class Losses:
    def __init__(self) -> None:
        self._points: list[tuple[int, float]] = []
        self._stride = 1
        self.next_point = 1  # the next iteration whose loss the series keeps
        self.ceiling = math.inf  # a finite loss below this is no news
        self.latest: tuple[int, float] | None = None
        self.first_bad: tuple[int, float] | None = None

    def add(self, iteration: int, loss: float, first_in_iteration: bool) -> bool:
        """Returns whether this loss is the first to be NaN or infinite, or has jumped."""
        if first_in_iteration:
            self.latest = (iteration, loss)
            if iteration >= self.next_point:
                self._points.append(self.latest)
                if len(self._points) > MOST_POINTS:
                    self._points, self._stride = self._points[::2], self._stride * 2
                self.next_point = iteration + self._stride
        if not math.isfinite(loss):
            is_first, self.first_bad = self.first_bad is None, self.first_bad or (iteration, loss)
            return is_first
        if first_in_iteration and loss > 1e-3:
            jumped = loss > self.ceiling
            self.ceiling = JUMP * loss if jumped else min(self.ceiling, JUMP * loss)
            return jumped
        return False

    def series(self) -> tuple[tuple[int, float], ...]:
        extras = [point for point in (self.latest, self.first_bad) if point]
        return tuple(sorted(dict([*self._points, *extras]).items()))
