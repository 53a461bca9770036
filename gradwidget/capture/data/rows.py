"""Remembers the rows that a model was trained on, as checksums that never leave the recorder."""

from collections import deque
from itertools import zip_longest

import numpy as np

from gradwidget.capture.data.reading import Array, padding_of
from gradwidget.data.batches import Batch

MOST_KNOWN = 50_000
_RECENT = 256  # rows
_FACTORS = (np.arange(1, 4097, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) ** np.uint64(3) | np.uint64(1)


def checksums(rows: Array, mask: Array | None = None) -> list[int]:
    """A row of ids has the same one however it is padded."""
    if rows.dtype.kind == "f":
        words = rows.view(np.uint32).astype(np.uint64)
        return (words * _FACTORS[: rows.shape[1]]).sum(1).tolist()  # type: ignore[no-any-return]
    real = ~padding_of(rows) if mask is None else mask != 0
    places = np.minimum(real.cumsum(1), len(_FACTORS) - 1)
    return ((rows + 1).astype(np.uint64) * _FACTORS[places] * real).sum(1).tolist()  # type: ignore[no-any-return]


class TrainedRows:
    """Of one model."""

    def __init__(self) -> None:
        self._labels: dict[int, float | None] = {}
        self._recent: deque[bool] = deque(maxlen=_RECENT)
        self._scored: tuple[object, set[int]] = None, set()
        self._is_complete = False
        self.is_unbroken = True  # every training batch so far was seen

    def train(self, batch: Batch, rows: list[int], labels: list[float] | None, is_shuffled: bool) -> None:
        known, batch.known = self._labels, 0
        for row, label in zip_longest(rows, (labels or [])[: len(rows)]):
            if is_known := row in known:
                batch.known += 1
                batch.relabelled += known[row] != label
            if len(known) < MOST_KNOWN or is_known:
                known[row] = label
            # Met again, rows show how much of the set is known, unless those that were seen are a special few.
            if (self.is_unbroken and len(known) < MOST_KNOWN) or is_shuffled:
                self._recent.append(is_known)
            elif not is_known:  # the training has gone on to other data, and most of that went unseen
                self._recent.clear()
            self._is_complete &= is_known

    def end_epoch(self) -> None:
        self._is_complete |= self.is_unbroken and 0 < len(self._labels) < MOST_KNOWN

    def score(self, batch: Batch, rows: list[int]) -> None:
        if self._scored[0] != (turn := (batch.iteration, batch.place.stack, batch.loader)):
            self._scored = turn, set()
        met, before = self._scored[1], len(self._scored[1])
        met.update(rows)
        batch.known, batch.repeated = sum(map(self._labels.__contains__, rows)), len(rows) - len(met) + before
        recent = sum(self._recent) / max(len(self._recent), 1), len(self._recent)
        batch.coverage, batch.trained_rows = (1.0, _RECENT) if self._is_complete else recent, len(self._labels)
