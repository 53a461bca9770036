"""Replace attributes for a while and put them back; keep our frames out of tracebacks."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, TracebackType
from typing import Any

import torch

from gradwidget.capture import internals

PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]
DISPATCH = torch.overrides.handle_torch_function.__code__
_is_compiling = torch.compiler.is_dynamo_compiling
STAND_IN = "<gradwidget>"  # the qualified name of a frame of ours that poses as the user's


class Patches:
    def __init__(self) -> None:
        self.active: list[tuple[Any, str, Any]] = []

    def wrap(self, owner: Any, name: str, make: Callable[[Any], Any]) -> None:
        original = getattr(owner, name)
        wrapper = functools.update_wrapper(make(original), original)
        wrapper.retired = False  # type: ignore[attr-defined]
        internals.hide_from_dynamo(wrapper.__code__)  # type: ignore[attr-defined]
        self.active.append((owner, name, wrapper))
        setattr(owner, name, wrapper)

    def before(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        """`note` gets the arguments of each call first, unless torch.compile is tracing it."""

        def around(original: Any) -> Any:
            def method(*args: Any, **kwargs: Any) -> Any:
                try:
                    if not _is_compiling():
                        note(*args, **kwargs)
                    return original(*args, **kwargs)
                except BaseException as error:
                    hide_our_frames(error)
                    raise

            return method

        self.wrap(owner, name, around)

    def undo(self) -> None:
        """A wrapper that someone has wrapped in turn stays, inert, until whoever is above it lets go."""
        while self.active:
            owner, name, wrapper = self.active[-1]
            wrapper.retired = True
            if getattr(owner, name) is wrapper:
                while getattr(wrapper, "retired", False):
                    wrapper = wrapper.__wrapped__
                setattr(owner, name, wrapper)
            self.active.pop()  # only now, so that an interrupt loses nothing


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(PACKAGE) or code.co_qualname == STAND_IN


def hide_our_frames(error: BaseException) -> None:
    """Call this in an `except` block that ends with a bare `raise`, which does not add the frame again."""
    _set_traceback(error, [each for each in _entries(error) if not is_ours(each.tb_frame.f_code)])


def hide_detours(error: BaseException) -> None:
    """A Python function of torch's hands itself to our mode, which calls it again. Keep only the second call.

    The first one joins the traceback after the error has left the mode, so this must wait for whoever shows it.
    """
    waiting, seen = [error], {id(error)}
    for each in waiting:  # grows as it goes
        kept: list[TracebackType] = []
        for entry in _entries(each):
            frame = entry.tb_frame
            if frame.f_code is DISPATCH and type(frame.f_locals.get("mode")).__module__.startswith("gradwidget."):
                del kept[-1:]
            else:
                kept.append(entry)
        _set_traceback(each, kept)
        waiting += [
            other for other in (each.__cause__, each.__context__) if other is not None and id(other) not in seen
        ]
        seen.update(map(id, waiting))


def _entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry:
        yield entry
        entry = entry.tb_next


def _set_traceback(error: BaseException, entries: list[TracebackType]) -> None:
    head = None
    for entry in reversed(entries):
        entry.tb_next, head = head, entry
    BaseException.with_traceback(error, head)  # a frozen dataclass refuses an assignment
