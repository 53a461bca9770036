"""For `--numeric`: copies of the arguments of each custom Function's first call, in double precision."""

from typing import Any

import torch
from torch import Tensor

from gradwidget.data.trace import FunctionCall

MOST_COPIED = 200_000  # entries kept whole, for a Function that rejects a smaller input
SIDE = 4


class FunctionInputs:
    def __init__(self) -> None:
        self.samples: dict[Any, tuple[FunctionCall, list[Any]]] = {}

    def remember(self, function: Any, arguments: tuple[Any, ...], call: FunctionCall) -> None:
        if function not in self.samples:
            arguments = arguments if entries(arguments) <= MOST_COPIED else tuple(map(corner, arguments))
            self.samples[function] = (call, [double(argument) for argument in arguments])


def entries(arguments: Any) -> int:
    return sum(each.numel() for each in arguments if isinstance(each, Tensor))


def corner(argument: Any) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    return argument.detach()[(slice(SIDE),) * argument.dim()].requires_grad_(argument.requires_grad)


def double(argument: Any) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    dtype = torch.float64 if argument.is_floating_point() else argument.dtype
    values = argument.detach().cpu() if argument.is_mps else argument.detach()  # MPS has no float64
    return values.to(dtype, copy=True).requires_grad_(argument.requires_grad)
