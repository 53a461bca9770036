"""Notes which losses a GradScaler multiplied, and counts the steps that it skips."""

import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from gradwidget.capture import internals, sequence
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.names.inventory import parameters_of
from gradwidget.capture.state import CellState
from gradwidget.capture.step_limit import StepLimit
from gradwidget.capture.tensors import measure
from gradwidget.data.trace import BackwardPass


class ScalerHooks:
    def __init__(self, cell: CellState, limit: StepLimit | None, record_step: Callable[[Any], None]) -> None:
        self._cell, self._limit, self._record_step = cell, limit, record_step
        self._scaled: deque[tuple[int, weakref.ref[Any]]] = deque(maxlen=16)  # a node, and the scaler that made it

    def install(self, patches: Patches) -> None:
        patches.wrap(torch.amp.GradScaler, "scale", partial(self._followed_by, self._after_scale, None))
        patches.wrap(torch.amp.GradScaler, "step", partial(self._followed_by, self._after_step, self._refused_step))

    def note_scale(self, record: BackwardPass) -> None:
        scaler = next((scaler() for seq, scaler in reversed(self._scaled) if seq in record.graph.seqs), None)
        record.scale = measure.number(internals.scale_of(scaler))

    def _after_scale(self, scaler: Any, *args: Any, **kwargs: Any) -> None:
        self._scaled.append((sequence.upcoming() - 1, weakref.ref(scaler)))
        self._cell.counter.scale = internals.scale_of(scaler)

    def _after_step(self, scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        is_new = False
        with self._cell.gaps.guard("observe an optimizer step"), internals.unobserved():
            is_new = self._cell.counter.count_update(optimizer)
        if is_new and self._limit:
            self._limit.after_update(id(optimizer))

    def _refused_step(self, scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        """A scaler raises where a plain optimizer would step without gradients. It counts as such a step."""
        with self._cell.gaps.guard("observe an optimizer step"), internals.unobserved():
            if all(each.grad is None for each in parameters_of(optimizer)):
                self._record_step(optimizer)

    def _followed_by(self, note: Callable[..., None], on_error: Callable[..., None] | None, original: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                if on_error and self._cell.open and isinstance(error, AssertionError):
                    on_error(*args, **kwargs)
                hide_our_frames(error)
                raise
            if not torch.compiler.is_dynamo_compiling() and self._cell.open:
                note(*args, **kwargs)
            return result

        return method
