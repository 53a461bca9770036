"""Notices custom autograd Functions from the frame of their `forward`; `apply` itself runs unseen."""

import inspect
from types import FrameType
from typing import Any

from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.keeping.function_inputs import FunctionInputs
from gradwidget.capture.names.places import function_of, locals_of
from gradwidget.capture.state import CellState
from gradwidget.data.trace import FunctionCall, GradModeChange


class CustomFunctions:
    def __init__(self, cell: CellState, numeric: FunctionInputs | None) -> None:
        self._cell, self._numeric = cell, numeric
        self.current: tuple[int, int] | None = None
        self._state: tuple[GradModeChange | None, bool] = (None, False)

    def inside(self, outer: GradModeChange | None) -> tuple[GradModeChange | None, bool]:
        """For the operation just placed: what has grad mode off, and whether autograd records the Function."""
        frame, self._cell.places.applying = self._cell.places.applying, None
        assert frame is not None
        identity = (id(frame), sequence.upcoming())
        if identity != self.current:
            self.current = identity
            function, arguments = _call_of(frame)
            place = self._cell.places.here(frame.f_back)
            recorded = outer is None and any(map(_requires_grad, arguments))
            self._state = (None, True) if recorded else (outer or GradModeChange("function", place), False)
            backward = self._cell.places.definition_of(function.backward)
            if recorded:
                call = FunctionCall(self._cell.tick(), function.__name__, place, identity[1] - 1, backward)
                self._cell.shared.function_calls.append(call)
                if backward and self._numeric:
                    self._numeric.remember(function, arguments, call)
        return self._state


def _call_of(frame: FrameType) -> tuple[Any, tuple[Any, ...]]:
    """The Function and the arguments of its `apply`. A `forward` takes a context first, or leaves that to another."""
    code, values = frame.f_code, locals_of(frame)
    arguments: list[Any] = [values.get(name) for name in code.co_varnames[: code.co_argcount]]
    if code.co_flags & inspect.CO_VARARGS:
        arguments += values.get(code.co_varnames[code.co_argcount + code.co_kwonlyargcount], ())
    if arguments and (function := internals.custom_function(arguments[0])):
        return function, tuple(arguments[1 : 1 + len(arguments[0].needs_input_grad)])
    return function_of(code), tuple(arguments)


def _requires_grad(argument: Any) -> bool:
    return isinstance(argument, Tensor) and argument.requires_grad
