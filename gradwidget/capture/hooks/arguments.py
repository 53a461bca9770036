"""Sorts the arguments of a torch call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gradwidget.data.trace import Arguments, Index, IndexPart

ORDINARY_TENSORS = {torch.Tensor, torch.nn.Parameter}
_SCALARS = {bool, int, float, str}
_LONGEST_SHAPE = 8
_MOST_ITEMS = 10_000  # of a list of data


def sort(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[torch.Tensor], list[Any], Arguments]:
    """The tensors; the floats and arrays, which may have come from tensors; and the arguments that the trace keeps."""
    tensors: list[torch.Tensor] = []
    numbers: list[Any] = []
    kept: list[tuple[Any, Any]] = []
    for key, argument in (*enumerate(args), *kwargs.items()) if kwargs else enumerate(args):
        kind = type(argument)
        if kind in ORDINARY_TENSORS:
            tensors.append(argument)
        elif kind in _SCALARS:
            kept.append((key, argument))
            if kind is float:
                numbers.append(argument)
        elif argument is not None:
            _collect((argument,), tensors, numbers)
            if (plain := _plain(argument)) is not None:
                kept.append((key, plain))
    return tensors, numbers, tuple(kept)


def index(given: Any) -> Index:
    parts = given if type(given) is tuple else (given,)
    return (*map(_index_part, parts[:_LONGEST_SHAPE]),)


def _index_part(part: Any) -> IndexPart:
    if part is None or type(part) is int:
        return part
    if type(part) is slice:
        return ":" if part.start is part.stop is part.step is None else "slice"
    if part is ...:
        return "..."
    return "tensor" if issubclass(type(part), torch.Tensor) else 0 if issubclass(type(part), np.integer) else "list"


def _collect(arguments: Sequence[Any], tensors: list[torch.Tensor], numbers: list[Any], depth: int = 3) -> None:
    for argument in arguments:
        kind = type(argument)
        if issubclass(kind, torch.Tensor):
            tensors.append(argument)
        elif kind is list or kind is tuple:
            if depth and len(numbers) < _MOST_ITEMS:
                _collect(argument[:_MOST_ITEMS], tensors, numbers, depth - 1)
        elif kind is float or issubclass(kind, (np.ndarray, np.floating)):
            numbers.append(argument)


def _plain(argument: Any) -> Any:
    """A NumPy scalar, a dtype's name, or a shape or list of dimensions; None for anything else."""
    kind = type(argument)
    if kind is np.float64 or kind is np.int64:
        return argument.item()
    if kind is torch.dtype:
        return str(argument).removeprefix("torch.")
    is_short = (kind is tuple or kind is list or kind is torch.Size) and len(argument) <= _LONGEST_SHAPE
    return tuple(argument) if is_short and all(type(each) is int for each in argument) else None
