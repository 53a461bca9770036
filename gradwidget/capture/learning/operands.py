"""Takes `Statistics` of the operands that rules ask about, and of data where it meets the graph."""

import math
from array import array
from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from gradwidget.capture.tensors import measure
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op, Place, Statistics

FEWEST_CALLS = 3  # of each line: enough to see what kind of value it takes
MOST_CALLS, ENOUGH_ENTRIES = 32, 256  # of small batches, it takes more calls to see what the targets are like
TABLE, COLUMNS = 1024, 256  # the most entries, and the most in a row, that are kept of one value


class Operands:
    def __init__(self, asked: Collection[str], found: dict[int, Statistics]) -> None:
        self._asked, self._found = asked, found
        self._calls: dict[tuple[str, int], int] = {}
        self._kinds: dict[str, tuple[bool, bool, int]] = {}

    def measure(self, name: str, place: Place, inputs: Sequence[Op], tensors: Sequence[Tensor]) -> None:
        if name not in self._kinds:
            meets_data = is_a(name, "product", "sum", "recurrent", "loss") or name == "gather"
            most = MOST_CALLS if is_a(name, "loss", "sum") else FEWEST_CALLS
            self._kinds[name] = plain_name(name) in self._asked, meets_data, most
        is_asked, meets_data, most = self._kinds[name]
        if not (is_asked or (meets_data and len(inputs) > 1)):
            return
        if (calls := self._calls.get((name, id(place)), 0)) >= most:
            return
        self._calls[name, id(place)] = calls + 1
        meets_graph = any(op.requires_grad for op in inputs)
        for op, tensor in zip(inputs, tensors, strict=True):
            is_data = meets_graph and not op.requires_grad and op.leaf is None and bool(op.shape)
            is_scant = calls * math.prod(op.shape) < ENOUGH_ENTRIES
            is_wanted = (is_asked or is_data) if calls < FEWEST_CALLS else is_data and is_scant
            is_count = meets_graph and op.value_kind == "int" and not op.shape
            if (is_wanted or is_count) and op.id not in self._found:
                self._summarise(op, tensor, is_a(name, "loss") or name == "gather")

    def _summarise(self, op: Op, tensor: Tensor, is_target: bool) -> None:
        dense = tensor if op.value_kind in ("int", "bool") and _is_dense(tensor) else measure.plain(tensor)
        if dense is None or not (size := dense.numel()):
            return
        table = _table(dense)
        entries, columns = array("d", table.flatten().tolist()), table.size(-1) if table.dim() > 1 else 1
        counts = _counts(dense) if is_target and op.value_kind == "int" and size <= measure.PART else ()
        summary = measure.summary(dense)
        self._found[op.id] = Statistics._make((*summary, size <= measure.SAMPLE, entries, columns, counts))


def _counts(targets: Tensor) -> tuple[tuple[int, int], ...]:
    classes, counts = targets.cpu().unique(return_counts=True)
    return tuple(zip(classes.tolist(), counts.tolist(), strict=True)) if len(classes) <= measure.SAMPLE else ()


def _is_dense(tensor: Tensor) -> bool:
    return (
        type(tensor) is Tensor
        and tensor.layout is torch.strided
        and measure.is_readable(tensor.device)
        and not tensor.is_nested
    )


def _table(tensor: Tensor) -> Tensor:
    """A view of evenly spread rows. A row runs along the last axis, and is whole unless it is very long."""
    if tensor.dim() < 2:
        return measure.spread(tensor, TABLE)
    return measure.spread(tensor[..., :: math.ceil(tensor.size(-1) / COLUMNS)], TABLE, keep_last=True)
