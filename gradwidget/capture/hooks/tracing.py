"""Puts the function mode on torch's stack while operations are traced, and takes it off where it would do harm."""

from __future__ import annotations

import sys
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from types import FrameType
from typing import Any, Literal

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks import compiled, dispatch
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.state import CellState

Pause = Literal["backward", "zero_grad", "optimizer step", "attention", "compiled code", "loader"]


class State(Enum):
    OFF = auto()
    LISTENING = auto()  # operations pass through the mode, which only looks at batches and for a new line of code
    ON = auto()
    ENDED = auto()  # for the rest of the cell


class Tracing:
    def __init__(self, cell: CellState, on_zero_grad: Callable[[Any, FrameType], None]) -> None:
        self._cell, self._on_zero_grad = cell, on_zero_grad
        self.state = State.OFF if internals.can_trace() else State.ENDED
        self.in_handler = False  # torch has taken the mode off the stack for a call, and will put it back
        self.attention = Patches()
        self._pauses: set[Pause] = set()
        self._mode: object = None
        self.on_stack = False
        self._outer_calls, self._dynamo = Patches(), Patches()
        self.while_on: list[Callable[[Patches], None]] = []  # each wraps what matters only while operations are seen

    def install(self, mode: object) -> None:
        self._mode = mode
        self.follow_schedule()
        self._cell.schedule.unbroken = True

    def remove(self) -> None:
        """Leave torch as it was found."""
        for patches in (self._dynamo, self.attention, self._outer_calls):
            patches.undo()
        self.state = State.ENDED
        if internals.can_trace():
            internals.place_mode(self._mode, False)
        self._mode, self.while_on = None, []

    def follow_schedule(self) -> None:
        if self.state is not State.ENDED and self._cell.on_own_thread():
            schedule = self._cell.schedule
            self._enter(State.ON if schedule.detailed else State.LISTENING if schedule.listens else State.OFF)

    def begin_phase(self) -> None:
        self._cell.schedule.begin_phase()
        self.follow_schedule()

    def expect_scoring(self) -> None:
        if self._cell.schedule.begin_scoring():
            self.follow_schedule()

    def pause(self, reason: Pause) -> bool:
        """Returns False where that pause has begun already, and so is another caller's to end."""
        is_new = reason not in self._pauses
        self._pauses.add(reason)
        self._enter(self.state)
        return is_new

    def resume(self, reason: Pause) -> None:
        self._pauses.discard(reason)
        self.follow_schedule()

    def _enter(self, state: State) -> None:
        """Where the stack cannot be changed now, a mode that should be off it only passes calls on."""
        if self.state is State.ON and state is not State.ON:
            self._cell.values.lose_track()
            self._cell.schedule.unbroken = False
        self.state, is_on = state, state is State.ON or state is State.LISTENING
        is_compiled = "compiled code" in self._pauses
        wanted = is_on and not self._pauses
        if wanted != self.on_stack and self._mode and not self.in_handler and not internals.in_backward():
            internals.place_mode(self._mode, wanted)
            self.on_stack = wanted
            self.attention.undo()
        if not is_on or is_compiled:
            self._outer_calls.undo()
        elif not self._outer_calls.active:
            self._outer_calls.wrap(torch.Tensor, "backward", partial(self._paused_in, "backward"))
            for wrap in (dispatch.simplify, *self.while_on):
                wrap(self._outer_calls)
            for owner in (torch.optim.Optimizer, torch.nn.Module):
                self._outer_calls.wrap(owner, "zero_grad", partial(self._paused_in, "zero_grad"))
        if is_on and not self._dynamo.active:
            compiled.watch(self._dynamo, self._cell, self._enter_compiled, partial(self.resume, "compiled code"))
        elif state is State.ENDED or not (is_on or self.on_stack or is_compiled):
            self._dynamo.undo()

    def _enter_compiled(self, end_is_known: bool) -> None:
        self.pause("compiled code")
        if not end_is_known:
            self._enter(State.ENDED)

    def _paused_in(self, reason: Pause, original: Any) -> Any:
        """Out here the mode can leave the stack, which saves time and keeps torch's dispatch out of tracebacks."""
        cell = self._cell

        def method(owner: Any, *args: Any, **kwargs: Any) -> Any:
            paused = False
            try:
                if self.state in (State.ON, State.LISTENING) and cell.open and cell.on_own_thread():
                    paused = self.pause(reason)
                    if reason == "zero_grad" and self.state is State.ON:
                        with cell.gaps.guard("observe `zero_grad`"), internals.unobserved():
                            self._on_zero_grad(owner, sys._getframe(1))
                return original(owner, *args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise
            finally:
                if paused:
                    self.resume(reason)

        return method
