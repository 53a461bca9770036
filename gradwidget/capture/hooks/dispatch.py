"""torch's Python functions reach a mode through `handle_torch_function`, which the plain run never calls."""

import inspect
from collections.abc import Callable
from types import CellType, FrameType, FunctionType
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.names.libraries import TORCH
from gradwidget.capture.names.places import locals_of

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


def is_replaced(function: Any, caller: FrameType) -> bool:
    """A function hands over what its own name means now, which may be the user's wrapper that has just called it."""
    code = function.__code__ if type(function) is FunctionType else None
    if code is caller.f_code or not caller.f_code.co_filename.startswith(TORCH):
        return False
    return not (code and code.co_filename.startswith(TORCH) and function.__name__ in caller.f_code.co_names)


def call_again(frame: FrameType) -> Call:
    """The call that this frame is the start of."""
    code, (names, rest, keywords, values) = frame.f_code, inspect.getargvalues(frame)
    closure = tuple(CellType(values[name]) for name in code.co_freevars)
    args = (*(values[name] for name in names[: code.co_argcount]), *(values[rest] if rest else ()))
    kwargs = {name: values[name] for name in names[code.co_argcount :]} | (values[keywords] if keywords else {})
    return FunctionType(code, frame.f_globals, code.co_name, None, closure), args, kwargs


def with_dropped_arguments(function: Any, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    """A function lists its arguments by hand for the mode, and some forget one, as `l1_loss` does its `weight`."""
    code = caller.f_code
    count = code.co_argcount + code.co_kwonlyargcount
    if len(args) + len(kwargs) >= count or getattr(function, "__code__", None) is not code:
        return function, args, kwargs
    values, names = locals_of(caller), code.co_varnames[min(len(args), code.co_argcount) : count]
    return function, args, {name: values[name] for name in names} | kwargs


class _ModeSetAside:
    """torch's own is made by `contextlib`, which is slow, and assigns to an exception even if that is frozen."""

    def __enter__(self) -> object:
        self._mode = internals.pop_mode()
        return self._mode

    def __exit__(self, *error: object) -> None:
        internals.push_mode(self._mode)


def simplify(patches: Patches) -> None:
    if internals.SETS_MODE_ASIDE:
        patches.wrap(torch.overrides, internals.SETS_MODE_ASIDE, lambda original: lambda: _ModeSetAside())
