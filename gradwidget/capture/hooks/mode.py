"""The detailed tier's eye: a TorchFunctionMode that steps aside wherever its presence would change the result."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from gradwidget.capture import internals
from gradwidget.capture.hooks.operations import Operations, computes_with_gradients, name_of
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import DISPATCH, Places, caller_of_dispatch
from gradwidget.capture.schedule import IDLE_LIMIT, STEP_LIMIT
from gradwidget.capture.tensors.values import Values
from gradwidget.data.operations import operation

_BACKWARD = "<backward>"
_ADD_GROUP = inspect.unwrap(torch.optim.Optimizer.add_param_group).__code__
_ATTENTION = {
    id(owner.forward.__code__) for owner in (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)
}
_is_compiling = torch.compiler.is_dynamo_compiling


class Mode(TorchFunctionMode):
    def __init__(
        self,
        journal: Journal,
        places: Places,
        inventory: Inventory,
        values: Values,
        operations: Operations,
        on_long_step: Callable[[], None],
    ) -> None:
        super().__init__()
        self._on_long_step = on_long_step
        self._journal, self._places, self._inventory = journal, places, inventory
        self._values, self._operations = values, operations
        self._names: dict[Any, str] = {}
        self._dynamo_patches = Patches()
        self._attention, self._outer_calls = Patches(), Patches()
        self._present = False
        self._handling = False  # torch has taken the mode off the stack for the call, and will put it back
        self._compiled_frame = 0
        self._dynamo_watched = False
        self._retired = False  # for the rest of the cell, where this torch gives no word when compiled code ends
        self._skipping = False
        self.saw_compiled_code = False
        self.recording = False
        self.whole = False  # nothing has gone unseen since the last backward pass
        self.paused = 0
        self.refused: int | None = None
        internals.hide_from_dynamo(Mode.__torch_function__.__code__)

    def follow(self, detailed: bool) -> None:
        """Record from here on, or not. Where the stack cannot be changed now, the mode only passes calls on."""
        if not self._journal.on_own_thread() or not internals.can_trace():
            return
        detailed = detailed and not self._retired
        if self.recording and not detailed:
            self._values.lose_track()
            self.whole = False
        self.recording = detailed
        present = detailed and not self.paused and not self._compiled_frame
        self._place(present)
        if present and not self._outer_calls.active:
            self._outer_calls.wrap(torch.Tensor, "backward", partial(self._stepping_aside, None))
            for owner in (torch.optim.Optimizer, nn.Module):
                self._outer_calls.wrap(owner, "zero_grad", partial(self._stepping_aside, self._operations.zero_grad))
        elif not detailed or self._compiled_frame:
            self._outer_calls.undo()
        if detailed and not self._dynamo_watched:
            self._watch_dynamo()
        elif not detailed and self._dynamo_watched and not self._present and not self._compiled_frame:
            self._dynamo_patches.undo()
            self._dynamo_watched = False

    def pause(self) -> None:
        self.paused += 1
        self._place(False)

    def resume(self, detailed: bool) -> None:
        if self.paused:
            self.paused -= 1
        if detailed and self.recording and self._outer_calls.active:  # nothing has changed, as at most steps
            self._place(not self.paused)
        elif detailed or self.recording:
            self.follow(detailed)

    def remove(self) -> None:
        """Leave torch as it was found."""
        self.recording = self._present = self._handling = self._dynamo_watched = self._retired = False
        self.paused = self._compiled_frame = self._operations.idle = 0
        self._skipping = False
        self._dynamo_patches.undo()
        self._attention.undo()
        self._outer_calls.undo()
        self._names.clear()
        if internals.can_trace():
            internals.place_mode(self, False)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if _is_compiling():  # only where torch.compile got past `_watch_dynamo`
            return func(*args, **(kwargs or {}))
        was_handling, self._handling = self._handling, True
        try:
            kwargs = kwargs or {}
            frame, call, through = sys._getframe(1), None, None
            try:
                name = self._names.get(func) or self._learn(func)
                if "metadata" in operation(name).traits:
                    self._on_metadata_call(name, args, frame)
                else:
                    frame = caller_of_dispatch(frame) if frame.f_code is DISPATCH else frame
                    through = self._places.stand_in(frame)
                    if self._skipping:
                        with internals.unobserved():
                            self._skipping = not computes_with_gradients(name, args)
                    if (
                        self.recording
                        and not self._skipping
                        and name != _BACKWARD
                        and self._journal.open
                        and not internals.in_transform()
                    ):
                        with internals.unobserved():
                            call = self._operations.before(name, args, kwargs, frame)
            except Exception as error:
                self._journal.fault("operations", error)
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
            return result
        except BaseException as error:
            hide_our_frames(error)
            raise
        finally:
            self._handling = was_handling

    def _place(self, present: bool) -> None:
        if present != self._present and not self._handling and not internals.in_backward():
            internals.place_mode(self, present)
            self._present = present
            if self._attention.active:
                self._attention.undo()

    def _log(self, record: Callable[[Any, Any], None], call: Any, outcome: Any) -> None:
        operations = self._operations
        try:
            with internals.unobserved():
                record(call, outcome)
            if operations.idle > IDLE_LIMIT and not operations.schedule.trace_all:
                self._skip_until_grad()
            elif operations.in_step > STEP_LIMIT:
                operations.in_step = 0
                self._on_long_step()
        except Exception as error:
            self._journal.fault("operations", error)

    def _skip_until_grad(self) -> None:
        """Preparing data must not use up the tracing that the training after it needs."""
        self._journal.gap(f"After {IDLE_LIMIT:,} operations on plain data, tracing waited for one with a gradient.")
        self._values.lose_track()
        self._operations.in_step = self._operations.idle = 0
        self._skipping, self.whole = True, False

    def _learn(self, func: Callable[..., Any]) -> str:
        name, home = name_of(func), getattr(func, "__module__", "")
        if home == "torch.autograd" or name == "backward":
            name = _BACKWARD
        elif name.startswith("_record_function"):  # optimizers mark their steps with such calls
            name = "version"
        if not inspect.ismethod(func) and len(self._names) < 4096:
            self._names[func] = name
        return name

    def _on_metadata_call(self, name: str, args: tuple[Any, ...], frame: FrameType) -> None:
        """Calls that compute nothing still tell where the program is."""
        code = frame.f_code
        if id(code) in _ATTENTION:
            if name == "dim" and not frame.f_locals["self"].training:
                self._attention.undo()
                self._attention.wrap(torch.overrides, "has_torch_function", self._ignoring_us)
        elif code is _ADD_GROUP and self.recording and self._journal.open:
            record = self._inventory.optimizers[self._inventory.optimizer(frame.f_locals["self"])]
            record.made = record.made or self._places.here(frame)
            with internals.unobserved():
                if name == "is_leaf" and not args[0].is_leaf:
                    self.refused = self._values.of(args[0], self._places.here(frame)).id

    def _ignoring_us(self, original: Any) -> Any:
        """Any mode turns off attention's fast path, whose numbers differ. Hide ours from that one question."""

        def has_torch_function(arguments: Any) -> Any:
            if not self._journal.on_own_thread():
                return original(arguments)
            self._attention.undo()
            self.pause()
            try:
                return original(arguments)
            finally:
                self.resume(self.recording)

        return has_torch_function

    def _stepping_aside(self, note: Callable[[Any, FrameType], None] | None, original: Any) -> Any:
        """Out here the mode can leave the stack, which saves time and keeps torch's dispatch out of tracebacks."""

        def method(owner: Any, *args: Any, **kwargs: Any) -> Any:
            ours = self.recording and self._journal.open and self._journal.on_own_thread()
            try:
                if ours:
                    self.pause()
                    if note:
                        self._log(note, owner, sys._getframe(1))
                return original(owner, *args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise
            finally:
                if ours:
                    self.resume(self.recording)

        return method

    def _watch_dynamo(self) -> None:
        """torch.compile would trace the mode and guard on it, so the mode leaves while compiled code runs."""
        self._dynamo_watched = True
        if switch := internals.dynamo_switch():
            module, name, both_ways = switch
            self._dynamo_patches.wrap(module, name, partial(self._around_compiled_code, both_ways))
        else:
            self._dynamo_patches.wrap(torch, "compile", self._once_dynamo_is_imported)

    def _once_dynamo_is_imported(self, original: Any) -> Any:
        def compile(*args: Any, **kwargs: Any) -> Any:
            if self._journal.open and self._dynamo_watched:
                self._dynamo_patches.undo()
                __import__("torch._dynamo")
                self._watch_dynamo()
            try:
                return original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return compile

    def _around_compiled_code(self, both_ways: bool, original: Any) -> Any:
        def set_eval_frame(callback: Any) -> Any:
            if (callback is not None or self._compiled_frame) and self._journal.on_own_thread():
                frame = id(sys._getframe(1))
                if callback is not None and not self._compiled_frame:
                    self._compiled_frame, self.saw_compiled_code = frame, True
                    internals.hide_capture_from_dynamo()
                    self.follow(self.recording and both_ways)
                    if not both_ways:
                        self._retired = True
                        self._dynamo_patches.undo()
                elif callback is None and frame == self._compiled_frame:
                    self._compiled_frame = 0
                    self.follow(self.recording)
            return original(callback)

        return set_eval_frame
