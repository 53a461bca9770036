"""The log of values: which operation last made each live tensor."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from gradwidget.capture import internals, sequence
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.tensors import graphs
from gradwidget.capture.tensors.finiteness import Finiteness
from gradwidget.capture.tensors.storages import FEWEST_SWEPT, Storage, Storages
from gradwidget.data.trace import Arguments, GradModeChange, Op, Place, Region, Statistics, ValueKind

MOST_UNSEEN_NODES = 2000  # walked to learn which leaves lie behind a graph that was built unseen
_UNKNOWN: tuple[Any, Any] = (None, None)
_shared_tuple = lru_cache(1024)(tuple)
_new_op = partial(tuple.__new__, Op)  # a NamedTuple's own constructor is a Python function, and slow


class Values:
    def __init__(self, tick: Callable[[], int], storages: Storages, inventory: Inventory) -> None:
        self._tick, self._storages, self._inventory = tick, storages, inventory
        self.ops: dict[int, Op] = {}
        self.finiteness = Finiteness()
        self.statistics: dict[int, Statistics] = {}
        self.untraced_starts: list[int] = []
        self.write_through_data = 0  # the latest write through `.data`, which autograd does not notice
        self._live: dict[int, tuple[Op, Storage]] = {}
        self._sweep_at = FEWEST_SWEPT
        self._dropped_to = -1

    def lose_track(self) -> None:
        """Operations are about to go unseen, so what we know of live tensors will go stale."""
        self._live.clear()
        self._inventory.stretch += 1
        self.untraced_starts.append(self._tick())

    def known(self, tensor: Tensor) -> int | None:
        op, storage = self._live.get(id(tensor), _UNKNOWN)
        is_same = op and storage is self._storages.of(tensor) and (tensor.is_nested or op.shape == tensor.shape)
        return op.id if is_same else None

    def of(self, tensor: Tensor, place: Place) -> Op:
        """The value that a tensor holds now. One that changed out of our sight gets a record that says how."""
        storage = self._storages.of(tensor)
        op, known = self._live.get(id(tensor), _UNKNOWN)
        # A view that was made out of sight may have the id of a freed one of the same memory; hence the shape.
        if known is storage and (key := op.id) in self.ops and (tensor.is_nested or op.shape == tensor.shape):
            if op.requires_grad is tensor.requires_grad and (storage.last_write <= key or not storage.key):
                return op
            if storage.key and storage.last_write > op.id:
                return self.add("alias", place, (op.id, storage.last_write), tensor, through_data=op.through_data)
            if storage.key:
                return self._unseen("apply" if op.in_custom_function else "rewrap", (op.id,), tensor, place)
        source = self.ops.get(storage.last_op)
        if source is not None and storage.last_op > (self.untraced_starts[-1] if self.untraced_starts else 0):
            is_leaf = internals.is_leaf(tensor)
            if is_leaf or source.name != "input":
                name = "rewrap" if is_leaf and not source.in_custom_function else "apply"
                return self._unseen(name, (source.id,), tensor, place)
        op = self._unseen("input", (), tensor, place, self._storages.is_borrowed(storage))
        self.finiteness.postpone(op, tensor)
        return op

    def add(
        self,
        name: str,
        place: Place,
        inputs: tuple[int, ...],
        tensor: Tensor,
        seqs: tuple[int, int] = (0, 0),
        arguments: Arguments = (),
        switch: GradModeChange | None = None,
        in_custom_function: bool = False,
        from_python: bool = False,
        writes: bool = False,
        unseen_leaves: tuple[int, ...] = (),
        through_data: bool = False,
        written: Region | None = None,
    ) -> Op:
        storage, leaf, detached_view = self._storages.of(tensor), None, False
        requires_grad = tensor.requires_grad
        is_parameter = type(tensor) is not Tensor and isinstance(tensor, nn.Parameter)
        if is_parameter or (requires_grad and internals.is_leaf(tensor)):
            leaf = self._inventory.leaf(tensor, None if name in ("input", "alias") else place)
        elif switch and requires_grad and not writes and internals.is_view(tensor):
            # Made with grad off, it says that it requires grad but has no way back.
            requires_grad, detached_view = False, True
        key, shape = self._tick(), () if tensor.is_nested else _shared_tuple(tensor.shape)
        kind, dtype = _kind_and_name(tensor.dtype)
        op = self.ops[key] = _new_op((
            key, name, place, inputs, requires_grad, kind, dtype, shape, storage.key,
            leaf, seqs, writes, switch, in_custom_function, from_python, unseen_leaves, through_data,
            arguments, written,
        ))  # fmt: skip
        self._live[id(tensor)] = (op._replace(requires_grad=True) if detached_view else op, storage)
        if len(self._live) > self._sweep_at:
            self._sweep()
        if storage.key and (requires_grad or writes or storage.last_op not in self.ops):
            storage.last_op = key
            if writes:
                storage.last_write = key
        if writes and through_data:
            self.write_through_data = key
        return op

    def add_other(self, name: str, place: Place, inputs: tuple[int, ...], value_kind: ValueKind, **more: Any) -> Op:
        """Log a result that is no tensor."""
        op = Op(self._tick(), name, place, inputs, False, value_kind, "", (), 0, **more)
        self.ops[op.id] = op
        return op

    def drop(self, start: int, end: int) -> None:
        """Forget the values with ids in this range."""
        if end <= start:
            return
        finiteness = self.finiteness
        for log in (self.ops, self.statistics, finiteness.non_finite, finiteness.scalars, finiteness.unread):
            keys = range(start, end)
            for key in keys if len(keys) < len(log) else [key for key in log if key in keys]:
                log.pop(key, None)
        opens_a_hole, self._dropped_to = start != self._dropped_to, end
        self.untraced_starts = sorted(
            [each for each in self.untraced_starts if not start <= each < end] + [start] * opens_a_hole
        )

    def forget_dead(self, moment: int) -> None:
        self._inventory.forget_dead(moment)

    def _sweep(self) -> None:
        """Freed tensors leave their entries behind, and their ids need not come round again."""
        entries = self._live.copy().items()
        self._live = {key: each for key, each in entries if each[1]() is not None and each[0].id in self.ops}
        self._sweep_at = 2 * len(self._live) + FEWEST_SWEPT

    def _unseen(self, name: str, inputs: tuple[int, ...], tensor: Tensor, place: Place, borrowed: bool = False) -> Op:
        node = graphs.node_of(tensor)
        if node is None:
            return self.add(name, place, inputs, tensor, from_python=borrowed)
        unseen_leaves = tuple(graphs.walk([tensor], self._inventory, MOST_UNSEEN_NODES).leaves)
        seq = sequence.of(node)
        return self.add(name, place, inputs, tensor, (seq, seq), unseen_leaves=unseen_leaves)


@cache
def _kind_and_name(dtype: torch.dtype) -> tuple[ValueKind, str]:
    name = str(dtype).removeprefix("torch.")
    if dtype.is_floating_point:
        return "float", name
    return "complex" if dtype.is_complex else "bool" if dtype is torch.bool else "int", name
