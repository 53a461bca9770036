"""Reads from a traceback which tensors torch was given, since the call that raised may not have been traced."""

import traceback
from types import FrameType, TracebackType
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.names.libraries import TORCH
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.state import CellState
from gradwidget.data.trace import FailedCall, Operand


def read(cell: CellState, start: TracebackType | None) -> FailedCall | None:
    """The innermost of torch's layers that was running, or else the function of torch's that was called."""
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_tb(start):
        frames = [*frames, frame] if frame.f_code.co_filename.startswith(TORCH) else []
    layers = [frame for frame in frames if frame.f_code.co_name == "forward"]
    if not frames:
        return None
    frame = layers[-1] if layers else frames[0]
    variables, code = locals_of(frame), frame.f_code
    tensors: list[Any] = [variables.get(name) for name in code.co_varnames[: code.co_argcount]]
    module = variables.get("self") if layers and issubclass(type(variables.get("self")), torch.nn.Module) else None
    if module is not None:
        tensors += [each for _, each in internals.own_parameters(module)][:1]
    operands = tuple(_operand(cell, each) for each in tensors if type(each) in (torch.Tensor, torch.nn.Parameter))
    return FailedCall(frames[-1].f_code.co_name, None if module is None else cell.inventory.module(module), operands)


def _operand(cell: CellState, tensor: torch.Tensor) -> Operand:
    shape, dtype = () if tensor.is_nested else tuple(tensor.shape), str(tensor.dtype).removeprefix("torch.")
    return Operand(shape, dtype, cell.values.known(tensor), type(tensor) is torch.nn.Parameter)
