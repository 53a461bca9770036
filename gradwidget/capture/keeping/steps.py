"""A training step as a list of torch calls. A value is known by the id of the `Op` that made it."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gradwidget.data.experiments import Outcome
from gradwidget.data.trace import BackwardPass, Op


class Held:
    """A tensor that a step read. Nothing here keeps the user's memory alive."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape, self.dtype, self.device = tensor.shape, tensor.dtype, tensor.device
        self.size, self.learns = tensor.numel() * tensor.itemsize, tensor.requires_grad
        self.copy: Tensor | None = None
        self._memory = weakref.ref(memory := tensor.untyped_storage())
        self._bytes, self._layout = memory.nbytes(), (tensor.storage_offset(), tensor.shape, tensor.stride())

    def live(self) -> Tensor | None:
        """The user's own memory as it is now, for reading only. FSDP empties it without freeing it."""
        if (memory := self._memory()) is None or memory.nbytes() != self._bytes:
            return None
        return torch.empty(0, dtype=self.dtype, device=self.device).set_(memory, *self._layout)

    def keep(self) -> None:
        """On the host, so that the run has all of its device."""
        self.copy = None if (tensor := self.live()) is None else tensor.to("cpu", copy=True)


class Slot(NamedTuple):
    """Stands for a tensor among the arguments of a call."""

    value: int


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reads: list[Op]
    makes: list[tuple[int, Op]]  # each with its position among the results, which are followed by `reads`
    has_graph: bool = True
    autocast: tuple[str, torch.dtype] | None = None
    random_state: tuple[torch.device, Tensor] | None = None

    @property
    def op(self) -> Op:
        return self.makes[0][1]


class Step(NamedTuple):
    """From where data meets the weights, to the loss. What was done to the data before that is not part of it."""

    backward: BackwardPass
    calls: list[Call]
    data: dict[int, Held]
    weights: dict[int, int]  # the leaf of each value that is one


@dataclass
class KeptModel:
    """The first steps of one line of backward on one set of weights."""

    steps: list[Step]
    weights: dict[int, Held]  # by leaf, as they were in the first step
    obstacle: str  # why it cannot be replayed
    optimizers: dict[int, tuple[type, list[dict[str, Any]]]] = field(default_factory=dict)  # groups hold leaves
    max_norm: float | None = None  # of the gradients, where they are clipped
    outcomes: list[Outcome] | None = None  # of the experiments that could not wait for the end of the run
    is_trusted: bool = False


def behind(value: int, calls: list[Call]) -> list[Call]:
    """The calls that a value depends on."""
    needed, kept = {value}, []
    for call in reversed(calls):
        if any(op.id in needed for _, op in call.makes):
            kept.append(call)
            needed.update(op.id for op in call.reads)
    return kept[::-1]


def tensors_in(result: Any) -> list[Tensor]:
    return [each for each in (result if isinstance(result, tuple | list) else (result,)) if isinstance(each, Tensor)]
