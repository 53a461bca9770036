"""Makes the stop of `--steps` stick while the user's code unwinds, whatever that code does with the exception."""

import builtins
import dis
import io
import os
import sys
import threading
import weakref
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any, NoReturn

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.names.places import site_of
from gradwidget.capture.state import CellState
from gradwidget.data.options import StepsDone
from gradwidget.data.trace import Site, Stop

MOST_LINES = 20
# Python delivers Ctrl-C at these too, so no `with` or `finally` block is skipped by an exception there.
_LOOP_ENDS = {code for name, code in dis.opmap.items() if "JUMP_BACKWARD" in name and "NO_INTERRUPT" not in name}


class Unwinding:
    def __init__(self, cell: CellState) -> None:
        self._cell, self._patches = cell, Patches()
        self._bystanders = set(threading.enumerate()) - {threading.current_thread()}
        self._undos: list[Callable[[], object]] = []
        self._stops: list[weakref.ref[StepsDone]] = []
        self._is_following = False
        self._ran: dict[tuple[str, int], Site] = {}  # of each line, the part furthest to the right
        self._handled: BaseException | None = None

    def stop(self) -> NoReturn:
        cell = self._cell
        if cell.stop is None:
            cell.stop, self._handled = Stop(in_other_thread=not cell.on_own_thread()), sys.exception()
            self._refuse_from_now_on()
            if cell.options.leave:  # other threads go on for as long as the report takes
                self._bystanders, self._undos = {threading.current_thread()}, []
                cell.options.leave()
        raise self._new_stop()

    def release(self) -> None:
        self._stops.clear()
        while self._undos:
            self._undos[-1]()
            self._undos.pop()
        self._handled = None
        for frame in self._cell.places.user_frames(sys._getframe()) if self._cell.stop else ():
            if frame.f_trace == self._on_event:
                frame.f_trace, frame.f_trace_opcodes = None, False

    def _refuse_from_now_on(self) -> None:
        patches, saving = self._patches, partial(self._refusing, "saving")
        self._undos.append(patches.undo)
        self._undos.append(register_optimizer_step_pre_hook(lambda *_: self._refuse("training")).remove)
        patches.wrap(torch.autograd, internals.ENGINE, partial(self._refusing, "training"))
        patches.wrap(torch.serialization, internals.STARTS_SAVING, saving)
        patches.wrap(torch.nn.Module, "state_dict", saving)  # with which libraries that write their own files begin
        if scripted := getattr(torch.jit, "RecursiveScriptModule", None):
            patches.wrap(scripted, "save", saving)
        # A file that is opened for `torch.save` would be left empty.
        shell = sys.modules.get("IPython.core.interactiveshell")
        for owner, name in ((builtins, "open"), (io, "open"), (shell, "io_open")):
            if hasattr(owner, name):
                patches.wrap(owner, name, partial(self._refusing, "overwriting a file", when=_overwrites))
        patches.wrap(threading, "excepthook", _quiet_about_the_stop)

    def _refusing(self, what: str, original: Any, when: Callable[..., bool] = lambda *_, **__: True) -> Any:
        def refusing(*args: Any, **kwargs: Any) -> Any:
            if self._patches.active and when(*args, **kwargs):
                self._refuse(what)
            return original(*args, **kwargs)

        return refusing

    def _refuse(self, what: str) -> None:
        if (stop := self._cell.stop) and threading.current_thread() not in self._bystanders:
            self._cell.stop = stop._replace(refused=tuple(dict.fromkeys((*stop.refused, what))))
            raise self._new_stop()

    def _new_stop(self) -> StepsDone:
        """An exception from a trace function ends the tracing, so that starts again once the exception is dropped."""
        stop = StepsDone()
        if self._cell.on_own_thread() and self._undos:
            self._stops.append(weakref.ref(stop, self._follow))
            self._follow()
        return stop

    def _follow(self, dropped: object = None) -> None:
        if self._cell.on_own_thread():
            if not self._is_following:
                self._is_following = True
                self._undos.append(partial(sys.settrace, sys.gettrace()))
            for frame in self._cell.places.user_frames(sys._getframe()):
                frame.f_trace, frame.f_trace_opcodes = self._on_event, True
            sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_event if self._cell.places.is_users(frame) else None

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not (stop := self._cell.stop) or not self._undos:
            return None
        if event in ("line", "opcode") and len(self._ran) < MOST_LINES and frame.f_lineno:
            site = site_of(frame.f_code, frame.f_lasti)
            self._ran[site[:2]] = max(site, self._ran.get(site[:2], site), key=lambda each: each.column)
            self._cell.stop = stop._replace(ran=tuple(self._ran.values()))
        if event == "opcode" and _goes_round_again(frame) and sys.exception() is self._handled:
            raise self._new_stop()  # the loop has swallowed the stop
        return self._on_event


def _goes_round_again(frame: FrameType) -> bool:
    return next(each for each in frame.f_code.co_code[frame.f_lasti :: 2] if each != dis.EXTENDED_ARG) in _LOOP_ENDS


def _overwrites(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> bool:
    return "w" in mode and isinstance(file, str | bytes | os.PathLike) and os.path.isfile(file)


def _quiet_about_the_stop(original: Any) -> Any:
    return lambda arguments: None if arguments.exc_type is StepsDone else original(arguments)
