"""The TorchFunctionMode through which every traced operation passes."""

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from gradwidget.capture import internals
from gradwidget.capture.data.batches import WATCHED
from gradwidget.capture.hooks import attention, dispatch
from gradwidget.capture.hooks.operations import Call, Operations, computes_with_gradients, name_of
from gradwidget.capture.hooks.patches import DISPATCH, hide_our_frames
from gradwidget.capture.hooks.tracing import State, Tracing
from gradwidget.capture.schedule import IDLE_LIMIT, RETURNS, STALE_LIMIT, STEP_LIMIT
from gradwidget.capture.state import CellState
from gradwidget.data.operations import is_a
from gradwidget.data.wording import WORDS

_TASK = "observe an operation"
_BACKWARD = "<backward>"
_ADD_GROUP = inspect.unwrap(torch.optim.Optimizer.add_param_group).__code__
_is_compiling = torch.compiler.is_dynamo_compiling


class Mode(TorchFunctionMode):
    def __init__(self, cell: CellState, tracing: Tracing, operations: Operations) -> None:
        super().__init__()
        self._cell, self._tracing, self._operations = cell, tracing, operations
        self._names: dict[Any, tuple[str, bool]] = {}  # and whether it reads only metadata
        self._waits_for: Callable[[str, Any], bool] | None = None  # the operation at which logging goes on
        self._passes = 0  # it also goes on after the next backward pass
        self._returns = RETURNS
        internals.hide_from_dynamo(Mode.__torch_function__.__code__)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if _is_compiling():  # only where torch.compile got past `compiled.watch`
            return func(*args, **(kwargs or {}))
        cell, tracing = self._cell, self._tracing
        was_in_handler, tracing.in_handler = tracing.in_handler, True
        try:
            kwargs = kwargs or {}
            frame, call, through, name = sys._getframe(1), None, None, ""
            try:
                caller = frame.f_back if frame.f_code is DISPATCH else None
                if caller and dispatch.is_replaced(func, caller):
                    func, args, kwargs = dispatch.call_again(caller)
                    name, is_metadata = _describe(func)
                else:
                    name, is_metadata = self._names.get(func) or self._learn(func)
                    if caller and name != _BACKWARD:  # which has merged two of its arguments by now
                        func, args, kwargs = dispatch.with_dropped_arguments(func, caller, args, kwargs)
                if is_metadata:
                    self._on_metadata_call(name, args, frame)
                else:
                    frame = (caller and caller.f_back) or frame
                    through = cell.places.stand_in(frame)
                    if tracing.state is State.LISTENING and name != _BACKWARD:
                        self._listen(frame)
                    if tracing.state is State.ON and name != _BACKWARD and cell.open and not internals.in_transform():
                        with internals.unobserved():
                            waits_for = self._waits_for
                            if waits_for is None or cell.counter.count != self._passes or waits_for(name, args):
                                self._waits_for, call = None, self._operations.before(name, args, kwargs, frame)
                                if call is not None:
                                    cell.keeper.before(call, func, args, kwargs, frame)
            except Exception as error:
                cell.gaps.fault(_TASK, error)
            if through is None:
                return func(*args, **kwargs)
            try:
                result = through(func, args, kwargs)
            except Exception as error:
                if call is not None:
                    self._log(self._operations.fail, call, error)
                raise
            if call is not None:
                self._log(self._operations.after, call, result)
                if cell.keeper.pending:
                    cell.keeper.after(call, result)
            if name in WATCHED and cell.open and tracing.state is not State.OFF:
                self._look_at_batch(name, args, kwargs, result, frame)
            return result
        except BaseException as error:
            hide_our_frames(error)
            raise
        finally:
            tracing.in_handler = was_in_handler

    def _listen(self, frame: FrameType) -> None:
        cell, schedule = self._cell, self._cell.schedule
        schedule.listening -= 1
        schedule.watching -= 1
        is_new = (schedule.listening >= 0 or schedule.is_scoring) and cell.open and cell.places.is_new(frame)
        if is_new and not internals.in_transform() and not internals.in_backward():
            schedule.hear_new_line()
        if schedule.detailed or not schedule.listens:
            self._tracing.follow_schedule()

    def _look_at_batch(self, name: str, args: Any, kwargs: dict[str, Any], result: Any, frame: FrameType) -> None:
        try:
            if not internals.in_transform() and not internals.in_backward():
                with internals.unobserved():
                    self._cell.batches.observe(name, args, kwargs, result, frame)
        except Exception as error:
            self._cell.gaps.fault("look at a batch", error)

    def _log(self, record: Callable[[Call, Any], None], call: Call, outcome: Any) -> None:
        schedule = self._cell.schedule
        try:
            with internals.unobserved():
                record(call, outcome)
            if schedule.idle > IDLE_LIMIT and not schedule.trace_all:
                # Preparing data must not use up the tracing that the training after it needs.
                note = f"After {IDLE_LIMIT:,} operations on plain data, tracing paused until a tensor required grad."
                self._skip_until(computes_with_gradients, note)
            elif schedule.stale > STALE_LIMIT and schedule.is_stale():
                self._cell.gaps.add("Where the code kept repeating operations that build no graph, tracing paused.")
                schedule.give_up()
                self._tracing.follow_schedule()
            elif schedule.since_pass > STEP_LIMIT:
                self._on_long_step()
        except Exception as error:
            self._cell.gaps.fault(_TASK, error)

    def _skip_until(self, waits_for: Callable[[str, Any], bool], note: str) -> None:
        cell, schedule = self._cell, self._cell.schedule
        cell.gaps.add(note)
        cell.values.lose_track()
        schedule.since_pass = schedule.idle = 0
        self._waits_for, self._passes, schedule.unbroken = waits_for, cell.counter.count, False

    def _on_long_step(self) -> None:
        cell = self._cell
        cell.schedule.since_pass = 0
        if cell.schedule.trace_all:
            cell.retention.thin()
        elif self._returns and not cell.counter.count:
            # An agent may act for a long time before it first trains. The training is then in lines that are new.
            self._returns -= 1
            places, known = cell.places, cell.places.lines_met
            note = f"After {STEP_LIMIT:,} operations with no backward, tracing paused until a new line of code ran."
            self._skip_until(lambda *_: places.lines_met > known, note)
            cell.schedule.since_pass = STEP_LIMIT - STEP_LIMIT // RETURNS
        else:
            option = WORDS[cell.options.subject].trace_all
            cell.gaps.add(f"Tracing stopped after {STEP_LIMIT:,} operations in one step; {option} goes on.")
            cell.schedule.give_up()
            self._tracing.follow_schedule()

    def _learn(self, func: Callable[..., Any]) -> tuple[str, bool]:
        known = _describe(func)
        if not inspect.ismethod(func) and len(self._names) < 4096:
            self._names[func] = known
        return known

    def _on_metadata_call(self, name: str, args: tuple[Any, ...], frame: FrameType) -> None:
        """Calls that compute nothing still tell where the program is."""
        cell, code = self._cell, frame.f_code
        if id(code) in attention.FORWARDS:
            if name == "dim" and not frame.f_locals["self"].training:
                attention.hide_mode_once(cell, self._tracing)
        elif code is _ADD_GROUP and self._tracing.state is State.ON and cell.open:
            record = cell.inventory.optimizers[cell.inventory.optimizer(frame.f_locals["self"])]
            record.made = record.made or cell.places.here(frame)
            with internals.unobserved():
                if name == "is_leaf" and not args[0].is_leaf:
                    cell.refused = cell.values.of(args[0], cell.places.here(frame)).id


def _describe(function: Callable[..., Any]) -> tuple[str, bool]:
    name = name_of(function)
    if getattr(function, "__module__", "") == "torch.autograd" or name == "backward":
        name = _BACKWARD
    return name, is_a(name, "metadata") or name.startswith("_record_function")  # optimizers' profiler marks
