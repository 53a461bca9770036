"""Lets a report go above the traceback that it explains. The traceback itself stays IPython's own."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gradwidget import session
from gradwidget.ipython.wrapping import wrapped

_UNDER_A_CELL_MAGIC = re.compile(r"^\s*%%(?!gradcheck)", re.MULTILINE)


class Tracebacks:
    def __init__(self, shell: Any, raw: str) -> None:
        self._shell, self._raw = shell, raw
        self._held: list[tuple[Any, ...]] = []

    @contextmanager
    def watched(self) -> Iterator[None]:
        with wrapped(self._shell, "showtraceback", _tidied), wrapped(self._shell, "_showtraceback", self._show_or_hold):
            yield

    def release(self) -> bool:
        """Returns whether there was one to show."""
        had_one = bool(self._held)
        while self._held:
            show, *arguments = self._held.pop(0)
            show(*arguments)
        return had_one

    def _show_or_hold(self, show: Callable[..., None], kind: Any, error: BaseException, lines: Any) -> None:
        # In a terminal the end is what one sees, and under `%pdb` the debugger starts next.
        can_wait = hasattr(self._shell, "kernel") and not self._shell.call_pdb and isinstance(error, Exception)
        self.release()
        if can_wait and self._ends_the_cell(error):
            self._held.append((show, kind, error, lines))
        else:
            show(kind, error, lines)

    def _ends_the_cell(self, error: BaseException) -> bool:
        """`%%capture`, and `%%time` in IPython 7, show their body's error without passing it on."""
        running = self._shell.displayhook.exec_result
        is_its_own = running and running.error_in_exec is error and running.info.raw_cell == self._raw
        return bool(is_its_own or _UNDER_A_CELL_MAGIC.search(self._raw))


def _tidied(show: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    if error := sys.exception():
        session.tidy_traceback(error)
    show(*args, **kwargs)
