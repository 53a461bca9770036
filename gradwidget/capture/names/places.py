"""From Python frames to the user's own lines."""

import inspect
import itertools
import linecache
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType, NoneType, TracebackType
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import STAND_IN, is_ours
from gradwidget.capture.names import bindings
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.libraries import TORCH
from gradwidget.data.trace import Binding, Place, Site

PLUMBING, LIBRARY, USER, MODULE, STOP = range(5)  # the first is false, and so the quickest to pass over
MOST_FRAMES = 32  # of the user's, innermost first; else a recursion would cost the square of its depth
_CALLS_MODULE = "Module._wrapped_call_impl"
_RELAYS = {_CALLS_MODULE, "Function.apply"}


def site_of(code: CodeType, instruction: int) -> Site:
    line, end_line, column, end_column = next(itertools.islice(code.co_positions(), max(instruction, 0) // 2, None))
    line = line or code.co_firstlineno
    return Site(code.co_filename, line, end_line or line, column or 0, end_column or 0, _function_name(code))


def function_of(code: CodeType) -> type | None:
    """The custom autograd Function whose `forward` this is, if any."""
    waiting = torch.autograd.Function.__subclasses__() if code.co_name == "forward" else []
    while waiting:
        kind = waiting.pop()
        if getattr(inspect.unwrap(kind.forward), "__code__", None) is code:
            return kind
        waiting += kind.__subclasses__()
    return None


def _function_name(code: CodeType) -> str:
    return ".".join(part for part in code.co_qualname.split(".") if not part.startswith("<"))


def locals_of(frame: FrameType) -> dict[str, Any]:
    """A copy of a frame's variables. Before Python 3.13 the frame keeps a snapshot, which would keep them alive."""
    values = frame.f_locals
    copy = dict(values)
    code = frame.f_code
    if type(values) is dict and code.co_flags & 1 and sys.getrefcount(values) <= 3 and frame.f_trace is None:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            values.pop(name, None)
    return copy


@dataclass
class SeenCode:
    files: set[str] = field(default_factory=set)  # the user's
    has_checkpoint: bool = False
    bindings: dict[str, dict[str, Binding]] = field(default_factory=dict)  # of each file's globals
    running: dict[str, tuple[str, list[CodeType]]] = field(default_factory=dict)  # in this cell: a file's text and code

    def note_running(self, frame: FrameType) -> None:
        """An import hook, such as pytest's, compiles other code than the file holds, so there nothing can be told."""
        file = frame.f_code.co_filename
        if type(frame.f_globals.get("__loader__")) in (SourceFileLoader, NoneType) and os.path.isfile(file):
            if file not in self.running:
                self.running[file] = "".join(linecache.getlines(file)), []
            self.running[file][1].append(frame.f_code)


class Places:
    """Turns frames into interned Places."""

    def __init__(self, inventory: Inventory, seen: SeenCode) -> None:
        self._module_key, self._note_calls = inventory.module, inventory.note_calls
        self._is_library, self._seen = inventory.is_library, seen
        seen.running = {}
        self._kinds: dict[int, int] = {}
        self._codes: list[CodeType] = []  # keeps the ids above from being reused
        self._forwards: set[int] = set()  # of custom Functions
        self._places: dict[tuple[Any, ...], Place] = {}
        self._stacks: dict[tuple[int, ...], tuple[Site, ...]] = {}  # the layers that one line calls share theirs
        self._heard: set[tuple[int, ...]] = set()
        self._sites: dict[tuple[int, int], Site] = {}
        self._stand_ins: dict[tuple[int, int], Callable[..., Any]] = {}
        self.applying: FrameType | None = None  # set by `at`: the outermost Function's `forward`. Take it at once.

    def stop_at(self, frame: FrameType | None) -> None:
        """Nothing above this frame is of interest, unless it is the user's or torch's."""
        if frame and self._kind(frame) in (LIBRARY, PLUMBING):
            code = frame.f_code
            if not is_ours(code) and not code.co_filename.startswith(TORCH):
                self._kinds[id(code)] = STOP

    def definition_of(self, function: Any) -> Site | None:
        """The first line of a function of the user's, decorators included."""
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code is None or self._is_library(code.co_filename):
            return None
        self._seen.files.add(code.co_filename)
        return Site(code.co_filename, code.co_firstlineno, code.co_firstlineno, 0, 0, _function_name(code))

    @property
    def lines_met(self) -> int:
        """Goes up whenever torch is called from a new spot in the code."""
        return len(self._stand_ins)

    @property
    def any_met(self) -> bool:
        return bool(self._places)

    def release(self) -> None:
        self._stand_ins.clear()

    def at(self, start: FrameType | None) -> Place:
        kinds, forwards, frame = self._kinds, self._forwards, start
        key: list[int] = []
        in_modules: list[FrameType] = []
        via = applying = None
        while frame is not None:
            code = id(frame.f_code)
            try:
                kind = kinds[code]
            except KeyError:
                kind = self._kind(frame)
            if forwards and code in forwards:
                applying = frame
            if kind:
                if kind == LIBRARY:
                    if not key:
                        via = frame
                elif kind == MODULE:
                    in_modules.append(frame)
                elif kind == USER:
                    key += code, frame.f_lasti
                    if len(key) == 2 * MOST_FRAMES:
                        break
                else:
                    break
            frame = frame.f_back
        call = self._call_of(_module_of(in_modules[0])) if in_modules else None
        whole_key = (call, via and id(via.f_code), *key)
        if (place := self._places.get(whole_key)) is None:
            self._note_calls(modules := [*map(_module_of, in_modules)])
            if (lines := tuple(key)) not in self._stacks:
                frames = self._frames(start, frame and frame.f_back)
                self._stacks[lines] = self._stack((each, each.f_lasti) for each in frames)
            library, calls = via.f_code.co_qualname if via else "", tuple(map(self._call_of, modules))
            place = self._places[whole_key] = Place(self._stacks[lines], call[0] if call else None, library, calls)
        self.applying = applying
        return place

    def is_new(self, frame: FrameType | None) -> bool:
        """Whether the user's stack of lines is one that has not been met before."""
        kinds = self._kinds
        key: list[int] = []
        while frame is not None and len(key) < 2 * MOST_FRAMES:
            code = id(frame.f_code)
            kind = kinds[code] if code in kinds else self._kind(frame)
            if kind == USER:
                key += code, frame.f_lasti
            elif kind == STOP:
                break
            frame = frame.f_back
        if (lines := tuple(key)) in self._stacks or lines in self._heard:
            return False
        self._heard.add(lines)
        return True

    def here(self, frame: FrameType | None) -> Place:
        place, self.applying = self.at(frame), None
        return place

    def line_key(self, frame: FrameType | None) -> int:
        """A cheap stand-in for the user's stack of lines."""
        key, kinds = 0, self._kinds
        while frame is not None:
            code = id(frame.f_code)
            kind = kinds[code] if code in kinds else self._kind(frame)
            if kind == USER:
                key = key * 31 + code + frame.f_lasti
            elif kind == STOP:
                break
            frame = frame.f_back
        return key

    def of_traceback(self, traceback: TracebackType | None) -> tuple[Place, list[FrameType]]:
        """Where an exception was raised, and the user's frames then."""
        entries = []
        while traceback:
            entries.append((traceback.tb_frame, traceback.tb_lasti))
            traceback = traceback.tb_next
        entries.reverse()
        inner = list(itertools.takewhile(lambda entry: self._kind(entry[0]) != USER, entries))
        called = [frame.f_code for frame, _ in inner if self._kind(frame) == LIBRARY]
        place = Place(self._stack(entries), None, called[-1].co_qualname if called else "")
        return place, [frame for frame, _ in entries if self._kind(frame) == USER]

    def user_frames(self, start: FrameType | None) -> list[FrameType]:
        return [frame for frame in self._frames(start) if self._kind(frame) == USER]

    def is_users(self, frame: FrameType) -> bool:
        return self._kind(frame) == USER

    def stand_in(self, frame: FrameType) -> Callable[..., Any]:
        """A way to call as if from `frame`'s line, so that warnings keep their file, line and once-only filter."""
        key = (id(frame.f_code), frame.f_lasti)
        if (call := self._stand_ins.get(key)) is None:
            source = frame.f_code
            self._kind(frame)
            code = _CALL.replace(
                co_filename=source.co_filename,
                co_firstlineno=frame.f_lineno or source.co_firstlineno,
                co_name=source.co_name,
                co_qualname=STAND_IN,
            )
            call = self._stand_ins[key] = FunctionType(code, frame.f_globals)
        return call

    def _call_of(self, module: Any) -> tuple[int, bool]:
        return self._module_key(module), bool(vars(module).get("training", True))

    def _frames(self, frame: FrameType | None, end: FrameType | None = None) -> Iterator[FrameType]:
        while frame is not None and frame is not end and self._kind(frame) != STOP:
            yield frame
            frame = frame.f_back

    def _stack(self, entries: Iterable[tuple[FrameType, int]]) -> tuple[Site, ...]:
        stack = tuple(self._site(frame.f_code, at) for frame, at in entries if self._kind(frame) == USER)
        self._seen.files.update(site.file for site in stack)
        return stack

    def _site(self, code: CodeType, instruction: int) -> Site:
        if (key := (id(code), instruction)) not in self._sites:
            self._sites[key] = site_of(code, instruction)
        return self._sites[key]

    def _kind(self, frame: FrameType) -> int:
        code = frame.f_code
        if id(code) not in self._kinds:
            self._codes.append(code)
            self._seen.has_checkpoint |= code.co_name == "checkpoint"
            self._kinds[id(code)] = _classify(frame, self._is_library)
            if self._kinds[id(code)] == USER and frame.f_globals.get("__file__") == code.co_filename:
                self._seen.note_running(frame)
                if code.co_name != "<module>" and code.co_filename not in self._seen.bindings:
                    self._seen.bindings[code.co_filename] = bindings.of(frame.f_globals)
            if function_of(code):
                self._forwards.add(id(code))
        return self._kinds[id(code)]


_CALL = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


def _module_of(frame: FrameType) -> Any:
    """The frame above a module's call has the same `self`, and far fewer other variables to gather."""
    above = frame.f_back
    return (above if above and above.f_code.co_qualname == _CALLS_MODULE else frame).f_locals["self"]


def _classify(frame: FrameType, is_library: Callable[[str], bool]) -> int:
    code, filename = frame.f_code, frame.f_code.co_filename
    if code is internals.MODULE_CALL:
        return MODULE
    if frame.f_globals.get("__name__") == "gradwidget.cli":  # above it is only what launched the command
        return STOP
    if is_ours(code) or code.co_name == "__torch_function__":
        return PLUMBING
    if is_library(filename):  # a decorator's wrapper says nothing about what the user called
        is_wrapper = "<locals>" in code.co_qualname or internals.is_decorator(frame)
        return PLUMBING if is_wrapper or code.co_qualname in _RELAYS else LIBRARY
    if not filename.startswith("<") or filename.startswith("<ipython"):
        return USER
    # Generated code has no lines to point at; `%time f()` is better shown by the line that holds it.
    if filename.startswith("<timed"):
        return USER if linecache.getlines(filename) else LIBRARY
    return USER if frame.f_globals.get("__name__") == "__main__" else LIBRARY
