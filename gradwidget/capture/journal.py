"""The shared clock, and the list of what could not be observed."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from gradwidget.data.trace import STRICT

_journals: weakref.WeakSet[Journal] = weakref.WeakSet()


class Journal:
    def __init__(self) -> None:
        self.tick = itertools.count(1).__next__
        self.gaps: dict[str, None] = {}
        self.faulty = False
        self.open = False
        self.thread = threading.get_ident()
        _journals.add(self)

    def gap(self, text: str) -> None:
        self.gaps[text] = None

    def fault(self, part: str, error: Exception) -> None:
        """Our own code failed. The user's cell goes on."""
        if os.environ.get(STRICT):
            raise error
        self.faulty = True
        if not any(part in gap for gap in self.gaps):
            self.gap(f"gradwidget failed while observing {part} ({type(error).__name__}: {str(error)[:200]}).")

    def on_own_thread(self) -> bool:
        return threading.get_ident() == self.thread


@contextmanager
def all_closed() -> Iterator[None]:
    """Nothing in this block is recorded."""
    closed = _close_all()
    try:
        yield
    finally:
        for journal in closed:
            journal.open = True


def _close_all() -> list[Journal]:
    closed = [journal for journal in _journals if journal.open]
    for journal in closed:
        journal.open = False
    return closed


if hasattr(os, "register_at_fork"):
    # A DataLoader worker inherits the mode and the wrappers; there they only pass calls on.
    os.register_at_fork(after_in_child=_close_all)
