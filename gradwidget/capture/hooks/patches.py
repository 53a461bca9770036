"""Replace attributes for a while and put them back; keep our frames out of tracebacks."""

import functools
from collections.abc import Callable
from pathlib import Path
from types import CodeType, TracebackType
from typing import Any

from gradwidget.capture import internals

PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]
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

    def undo(self) -> None:
        """A wrapper that someone has wrapped in turn stays, inert, until whoever is above it lets go."""
        while self.active:
            owner, name, wrapper = self.active.pop()
            wrapper.retired = True
            if getattr(owner, name) is wrapper:
                while getattr(wrapper, "retired", False):
                    wrapper = wrapper.__wrapped__
                setattr(owner, name, wrapper)


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(PACKAGE) or code.co_qualname == STAND_IN


def hide_our_frames(error: BaseException) -> None:
    """Call this in an `except` block that ends with a bare `raise`, which does not add the frame again."""
    kept: list[TracebackType] = []
    entry = error.__traceback__
    while entry:
        if not is_ours(entry.tb_frame.f_code):
            kept.append(entry)
        entry = entry.tb_next
    head = None
    for entry in reversed(kept):
        entry.tb_next, head = head, entry
    error.__traceback__ = head
