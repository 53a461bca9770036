"""Notes which losses a GradScaler multiplied, and counts the steps that it skips."""

import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.state import CellState
from gradwidget.capture.step_limit import StepLimit
from gradwidget.data.trace import BackwardPass


class ScalerHooks:
    def __init__(self, cell: CellState, limit: StepLimit | None) -> None:
        self._cell, self._limit = cell, limit
        self._scaled: deque[tuple[int, weakref.ref[Any]]] = deque(maxlen=16)  # a node, and the scaler that made it

    def install(self, patches: Patches) -> None:
        for name, note in (("scale", self._after_scale), ("step", self._after_step)):
            patches.wrap(torch.amp.GradScaler, name, partial(self._followed_by, note))

    def note_scale(self, record: BackwardPass) -> None:
        scaler = next((scaler() for seq, scaler in reversed(self._scaled) if seq in record.graph.seqs), None)
        if (factor := internals.scale_of(scaler)) is not None:
            record.scale = 1.0  # until the number arrives from its device
            self._cell.meter.fetch_number(factor, partial(setattr, record, "scale"))

    def _after_scale(self, scaler: Any, *args: Any, **kwargs: Any) -> None:
        self._scaled.append((internals.next_seq() - 1, weakref.ref(scaler)))

    def _after_step(self, scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        if self._cell.counter.count_update(id(optimizer)) and self._limit:
            self._limit.after_update(id(optimizer))

    def _followed_by(self, note: Callable[..., None], original: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise
            if not torch.compiler.is_dynamo_compiling() and self._cell.open:
                note(*args, **kwargs)
            return result

        return method
