"""The shared clock, and the list of what could not be observed."""

from __future__ import annotations

import itertools
import os
import threading

from gradwidget.trace import STRICT


class Journal:
    def __init__(self) -> None:
        self.tick = itertools.count(1).__next__
        self.gaps: dict[str, None] = {}
        self.faulty = False
        self.open = False
        self.thread = threading.get_ident()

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
