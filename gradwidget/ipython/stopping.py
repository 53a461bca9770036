"""A cell that has made its `--steps` ends with no traceback, and counts as a success."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gradwidget.data.options import StepsDone, is_stop
from gradwidget.ipython.wrapping import wrapped


@contextmanager
def quietly(shell: Any, raw: str, caught: list[BaseException]) -> Iterator[None]:
    kinds, handler = shell.custom_exceptions, shell.CustomTB

    def handle(kind: Any, error: BaseException, *args: Any, **kwargs: Any) -> Any:
        if not is_stop(error):
            return handler(kind, error, *args, **kwargs) if isinstance(error, kinds) else shell.showtraceback()
        caught.append(error)
        result = sys._getframe(1).f_locals.get("result")  # IPython forgets it once a cell has run inside this one
        if result and result.info.raw_cell == raw:
            result.error_in_exec = None
        return None

    shell.custom_exceptions, shell.CustomTB = (*kinds, StepsDone, BaseExceptionGroup), handle
    try:
        with wrapped(shell, "showtraceback", _passing_the_stop_on):
            yield
    finally:
        if shell.CustomTB is handle:  # else the cell has set a handler of its own
            shell.custom_exceptions, shell.CustomTB = kinds, handler


def _passing_the_stop_on(show: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    """`%run` shows whatever ends its script, and would then let the cell go on."""
    if is_stop(sys.exception()):
        raise
    show(*args, **kwargs)
