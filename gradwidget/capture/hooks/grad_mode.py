"""Knows at every moment what turned grad mode off."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches, hide_our_frames, is_ours
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.places import Places, definition_of
from gradwidget.data.trace import GradModeChange

_OUTER = "_gradwidget_outer"
EARLIER = GradModeChange("earlier")


class GradModeHooks:
    def __init__(self, journal: Journal, places: Places) -> None:
        self._journal, self._places = journal, places
        self.current: GradModeChange | None = None
        self.recent: deque[GradModeChange] = deque(maxlen=16)
        self.muted = False  # a library optimizer's own switching is of no interest

    def install(self, patches: Patches) -> None:
        self.muted = False
        self.current = None if torch.is_grad_enabled() else self.current or EARLIER
        # `no_grad` works through `set_grad_enabled`, and must stay as it is: TorchScript compiles its source.
        for owner, methods in (
            (torch.set_grad_enabled, ("__init__", "__call__", "__exit__")),
            (torch.enable_grad, ("__enter__", "__exit__")),
            (torch.inference_mode, ("__enter__", "__exit__")),
        ):
            for method in methods:
                patches.wrap(owner, method, self._watcher(leaving=method in ("__exit__", "__call__")))

    def _watcher(self, leaving: bool) -> Callable[[Any], Any]:
        journal, is_on = self._journal, torch.is_grad_enabled

        def make(original: Any) -> Any:
            def switch(context: Any, *args: Any, **kwargs: Any) -> Any:
                if self.muted:
                    return original(context, *args, **kwargs)
                was_on = is_on()
                try:
                    result = original(context, *args, **kwargs)
                except BaseException as error:
                    hide_our_frames(error)
                    raise
                if is_on() != was_on and journal.open and journal.on_own_thread():
                    try:
                        with internals.unobserved():
                            self._flip(context, was_on, leaving, sys._getframe(1))
                    except Exception as error:
                        journal.fault("grad mode", error)
                return result

            return switch

        return make

    def _flip(self, context: Any, was_on: bool, leaving: bool, frame: FrameType) -> None:
        if not was_on:
            vars(context)[_OUTER], self.current = self.current, None
        elif leaving:
            self.current = vars(context).pop(_OUTER, None)
        else:
            self.current = self._describe(context, frame)
            self.recent.append(self.current)

    def _describe(self, context: Any, frame: FrameType) -> GradModeChange:
        kind: Any = "inference_mode" if isinstance(context, torch.inference_mode) else "set_grad_enabled"
        while frame.f_back and (is_ours(frame.f_code) or frame.f_code.co_qualname.startswith("no_grad.")):
            kind = kind if is_ours(frame.f_code) else "no_grad"
            frame = frame.f_back
        decorated = definition_of(frame.f_locals.get("func")) if internals.is_decorator(frame) else None
        if decorated:
            self._places.files.add(decorated.file)
        return GradModeChange(kind, self._places.here(frame), decorated, internals.next_seq())
