"""Python runs a signal handler in whatever frame is busy. What it raises there is no fault of ours."""

import inspect
import itertools
import signal
import traceback
from functools import partial
from types import FrameType


def pass_on(error: Exception) -> None:
    """Call this first wherever an exception is caught, so that a time limit or a preemption reaches the user's code."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(map(_is_a_handler, frames[1:], frames)):
        raise error


def _is_a_handler(frame: FrameType, caller: FrameType) -> bool:
    """A handler may have replaced itself by now, or deleted its arguments, and so it is known in two ways."""
    installed = (_code_of(signal.getsignal(number)) for number in signal.valid_signals())
    if any(code is frame.f_code for code in installed):
        return True
    _, rest, _, values = inspect.getargvalues(frame)
    arguments = [values.get(name) for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]]
    arguments += values[rest] if rest and type(values.get(rest)) is tuple else ()
    return any(type(number) is int and given is caller for number, given in itertools.pairwise(arguments))


def _code_of(handler: object) -> object:
    while isinstance(handler, partial):
        handler = handler.func
    return getattr(handler if inspect.isroutine(handler) else type(handler).__call__, "__code__", None)
