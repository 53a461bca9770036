"""Knows at every moment what turned grad mode off."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from gradwidget.capture import internals, sequence
from gradwidget.capture.hooks.patches import Patches, hide_our_frames, is_ours
from gradwidget.capture.hooks.tracing import State, Tracing
from gradwidget.capture.state import CellState
from gradwidget.data.trace import GradModeChange

_OUTER = "_gradwidget_outer"
EARLIER = GradModeChange("earlier")


class GradModeHooks:
    def __init__(self, cell: CellState, tracing: Tracing) -> None:
        self._cell, self._shared, self._tracing = cell, cell.shared, tracing
        self._lines: dict[int, int] = {}  # that have turned it off, each with the iteration in which it last did
        self.in_optimizer = False  # a library optimizer's own switching is of no interest
        self.handled: BaseException | None = None  # the exception that was being handled when its step began

    def install(self, patches: Patches) -> None:
        self._shared.grad_mode_off = None if torch.is_grad_enabled() else self._shared.grad_mode_off or EARLIER
        # `no_grad` works through `set_grad_enabled`, and must stay as it is: TorchScript compiles its source.
        for owner, methods in (
            (torch.set_grad_enabled, ("__init__", "__call__", "__exit__")),
            (torch.enable_grad, ("__enter__", "__exit__")),
            (torch.inference_mode, ("__enter__", "__exit__")),
        ):
            for method in methods:
                patches.wrap(owner, method, self._watcher(leaving=method in ("__exit__", "__call__")))

    def _watcher(self, leaving: bool) -> Callable[[Any], Any]:
        cell, is_on = self._cell, torch.is_grad_enabled

        def make(original: Any) -> Any:
            def switch(context: Any, *args: Any, **kwargs: Any) -> Any:
                if self.in_optimizer:
                    if sys.exception() is self.handled:
                        return original(context, *args, **kwargs)
                    # A step that raises skips its hooks, but restores grad mode on its way out.
                    self.in_optimizer, self.handled = False, None
                    self._tracing.resume("optimizer step")
                was_on = is_on()
                try:
                    result = original(context, *args, **kwargs)
                except BaseException as error:
                    hide_our_frames(error)
                    raise
                if is_on() != was_on and cell.open and cell.on_own_thread():
                    try:
                        with internals.unobserved():
                            self._flip(context, was_on, leaving, sys._getframe(1))
                    except Exception as error:
                        cell.gaps.fault("observe grad mode", error)
                return result

            return switch

        return make

    def _flip(self, context: Any, was_on: bool, leaving: bool, frame: FrameType) -> None:
        if not was_on:
            vars(context)[_OUTER], self._shared.grad_mode_off = self._shared.grad_mode_off, None
        elif leaving:
            self._shared.grad_mode_off = vars(context).pop(_OUTER, None)
        else:
            self._shared.grad_mode_off = self._describe(context, frame)
            self._shared.grad_mode_changes.append(self._shared.grad_mode_off)
            lines, iteration = id(self._shared.grad_mode_off.place.stack), self._cell.schedule.iteration
            if lines not in self._lines:
                self._tracing.begin_phase()
            if iteration - self._lines.get(lines, -2) > 1:  # what happens in every step is part of the training
                self._tracing.expect_scoring()
            self._lines[lines] = iteration
        if self._tracing.on_stack and self._tracing.state is State.OFF:
            self._tracing.follow_schedule()

    def _describe(self, context: Any, frame: FrameType) -> GradModeChange:
        kind: Any = "inference_mode" if isinstance(context, torch.inference_mode) else "set_grad_enabled"
        while frame.f_back and (is_ours(frame.f_code) or frame.f_code.co_qualname.startswith("no_grad.")):
            kind = kind if is_ours(frame.f_code) else "no_grad"
            frame = frame.f_back
        decorated = (
            self._cell.places.definition_of(frame.f_locals.get("func")) if internals.is_decorator(frame) else None
        )
        place = self._cell.places.here(frame)
        self._cell.inventory.mentioned.update(key for key, _ in place.calls)
        return GradModeChange(kind, place, decorated, sequence.upcoming())
