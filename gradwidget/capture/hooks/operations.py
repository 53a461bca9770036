"""Turns each torch call that the mode sees into entries of the value log."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.hooks import arguments
from gradwidget.capture.hooks.custom_functions import CustomFunctions
from gradwidget.capture.hooks.grad_mode import EARLIER
from gradwidget.capture.keeping.function_inputs import FunctionInputs
from gradwidget.capture.learning.operands import Operands
from gradwidget.capture.names.inventory import parameters_of
from gradwidget.capture.schedule import ENTRIES_PER_UNIT
from gradwidget.capture.state import CellState, identity
from gradwidget.capture.tensors import graphs
from gradwidget.capture.tensors.finiteness import SMALL
from gradwidget.data.operations import is_a, operation
from gradwidget.data.trace import Arguments, GradModeChange, Op, Place, ZeroGrad

_UNUSUAL = frozenset({"reads none", "reads first", "overwrites", "handle"})
_ORDINARY_TENSORS = {Tensor, torch.nn.Parameter}
_ID = attrgetter("id")
_MOST_NUMBERS = 4096


@dataclass(slots=True)
class Call:
    """What must be read before an operation runs."""

    name: str
    place: Place
    tensors: list[Tensor]
    inputs: list[Op]
    versions: list[int]
    numbers: list[Any]
    arguments: Arguments
    switch: GradModeChange | None
    in_custom_function: bool
    seq: int
    index: Any = ...  # of an assignment by index


class Operations:
    def __init__(self, cell: CellState, numeric: FunctionInputs | None) -> None:
        self._cell, self._values, self._schedule = cell, cell.values, cell.schedule
        self._finiteness = cell.values.finiteness
        self._functions = CustomFunctions(cell, numeric)
        self._operands = Operands(cell.options.measured, cell.values.statistics)

    def before(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType) -> Call | None:
        if kwargs or not _ORDINARY_TENSORS.issuperset(map(type, args)):
            tensors, numbers, scalars = arguments.sort(args, kwargs)
        else:
            tensors, numbers, scalars = [*args], [], ()
        if not _ORDINARY_TENSORS.issuperset(map(type, tensors)) and any(map(torch.nn.parameter.is_lazy, tensors)):
            return None
        places = self._cell.places
        place = places.at(frame)
        switch, in_custom_function = None, False
        if places.applying is not None:
            switch, in_custom_function = self._functions.inside(self._cell.shared.grad_mode_off)
        else:
            self._functions.current = None
            if not torch.is_grad_enabled():
                switch = self._cell.shared.grad_mode_off or EARLIER
        inputs = [*map(self._values.of, tensors, itertools.repeat(place))]
        self._operands.measure(name, place, inputs, tensors)
        if self._finiteness.unread and _changes_all_of_its_first(name):
            self._finiteness.catch_up(inputs[:1], tensors)  # afterwards the old values are gone
        if name == "__getitem__":
            scalars = ((1, arguments.index(args[1])),)
        versions, seq = internals.versions(tensors), sequence.upcoming()
        index = args[1] if name == "__setitem__" else ...
        return Call(name, place, tensors, inputs, versions, numbers, scalars, switch, in_custom_function, seq, index)

    def after(self, call: Call, result: Any) -> None:
        name, tensors, inputs, seqs = call.name, call.tensors, call.inputs, (call.seq, sequence.upcoming())
        schedule, makes_nodes = self._schedule, seqs[0] != seqs[1]
        schedule.since_pass += 1
        schedule.spent += 1
        schedule.idle = 0 if makes_nodes or computes_with_gradients(name, tensors) else schedule.idle + 1
        schedule.stale = 0 if makes_nodes else schedule.stale + 1
        if (kind := (name, id(call.place), makes_nodes)) not in schedule.seen:
            schedule.note_new(kind)
        now = internals.versions(tensors)
        is_new = type(result) is Tensor and id(result) not in map(id, tensors) and now == call.versions
        is_usual = inputs and _UNUSUAL.isdisjoint(operation(name).traits)
        if is_new and is_usual and not (call.numbers or inputs[0].through_data):
            # By far the most common: it read all of its tensors, changed none, and made one.
            self._mark_used(inputs)
            self._log_result(call, (*map(_ID, inputs),), result, seqs)
        elif name in ("grad", "set_grad"):
            self._touch_grad(call, result)
        elif is_a(name, "sets flag"):
            self._set_flag(call)
        else:
            self._log_results(call, result, seqs, now)

    def _log_results(self, call: Call, result: Any, seqs: tuple[int, int], now: list[int]) -> None:
        name, read, written = call.name, _read_by(call), _written_by(call, result, now)
        numbers = self._cell.shared.numbers
        ids = (*map(_ID, read), *(numbers[id(each)][1] for each in call.numbers[:_MOST_NUMBERS] if id(each) in numbers))
        if name == "set_data" and call.inputs[0].leaf is not None:
            self._cell.inventory.rebind(call.inputs[0].leaf, call.tensors[0])
        if not is_a(name, "handle") and not (written and seqs[0] == seqs[1]):
            self._mark_used(read)
        given, from_python = set(map(id, call.tensors)), bool(call.numbers) or (is_a(name, "constructor") and not read)
        made = [each for each in _tensors_in(result) if id(each) not in given]
        pairs = zip(_tensors_in(result), call.inputs, strict=False) if is_a(name, "pairwise") else ()
        own = {id(tensor): (source.id,) for tensor, source in pairs}
        for at, tensor in enumerate((*written, *made)):
            self._log_result(
                call,
                own.get(id(tensor), ids),
                tensor,
                seqs,
                at < len(written),
                from_python,
                self._is_data(call, tensor),
            )
        if not written and not made:
            self._leave_torch(call, ids, result)

    def _log_result(
        self,
        call: Call,
        inputs: tuple[int, ...],
        tensor: Tensor,
        seqs: tuple[int, int],
        writes: bool = False,
        from_python: bool = False,
        through_data: bool = False,
    ) -> None:
        op = self._values.add(
            call.name, call.place, inputs, tensor, seqs, arguments=call.arguments, writes=writes, switch=call.switch,
            in_custom_function=call.in_custom_function, from_python=from_python, through_data=through_data,
            written=graphs.region_of(tensor, call.index) if writes and through_data else None,
        )  # fmt: skip
        self._inspect(op, tensor, call)

    def _is_data(self, call: Call, result: Tensor) -> bool:
        """Whether the result is a tensor's `.data`, or a view of that."""
        source = call.inputs[0] if call.inputs else None
        if source and source.through_data and "set_data" not in (source.name, call.name) and call.name != "data":
            return source.storage == self._cell.storages.of(result).key
        return call.name in ("data", "set_data")

    def fail(self, call: Call, error: BaseException) -> None:
        inputs = tuple(op.id for op in call.inputs)
        op = self._values.add_other(
            call.name, call.place, inputs, "nothing", switch=call.switch, arguments=call.arguments
        )
        self._cell.failed_op = (identity(error), op.id)
        if len(self._cell.raised) < _MOST_NUMBERS:
            self._cell.raised[op.id] = type(error).__name__

    def zero_grad(self, owner: torch.optim.Optimizer | torch.nn.Module, frame: FrameType) -> None:
        inventory, optimizer = self._cell.inventory, None
        if isinstance(owner, torch.optim.Optimizer):
            optimizer = inventory.optimizer(owner)
            inventory.note_held(optimizer, parameters_of(owner))
            leaves = inventory.optimizers[optimizer].held
        else:
            leaves = frozenset(map(inventory.leaf, torch.nn.Module.parameters(owner)))
        self._schedule.spent += 1 + len(leaves) / 4
        self._cell.zero_grads.append(ZeroGrad(self._cell.tick(), self._cell.places.here(frame), leaves, optimizer))

    def _mark_used(self, read: list[Op]) -> None:
        for op in read:
            if op.leaf is not None:
                self._cell.used_leaves.add(op.leaf)

    def _inspect(self, op: Op, tensor: Tensor, call: Call) -> None:
        name, inputs, writes = op.name, call.inputs, op.writes
        if writes and name in ("zero_", "fill_") and (leaf := self._cell.storages.of(tensor).grad_of) is not None:
            self._cell.zero_grads.append(ZeroGrad(self._cell.tick(), op.place, frozenset([leaf])))
        if op.value_kind not in ("float", "complex") or is_a(name, "unchecked"):
            return
        finiteness, source = self._finiteness, inputs[0] if inputs else None
        if source and source.storage == op.storage and op.storage and not writes:
            if not finiteness.are_finite(inputs[:1]):
                finiteness.postpone(op, tensor, source.id)
            return
        picks, is_partial = is_a(name, "picks"), writes and is_a(name, "writes a part")
        is_product = not writes and is_a(name, "product") and is_a(name, "layer")
        if finiteness.unread and not is_product:
            self._read_operands(call, op, picks)
        if is_partial and math.prod(op.shape) > SMALL:
            finiteness.note_write(op, inputs, call.numbers)
        elif not (is_a(name, "bounded") and finiteness.are_finite(inputs)):
            self._schedule.spent += math.prod(op.shape) / ENTRIES_PER_UNIT
            on_purpose = any(map(_is_infinite, call.numbers[:8])) if call.numbers else False
            table = next((each.id for each in inputs if each.value_kind == op.value_kind), 0) if picks else 0
            finiteness.check(op, tensor, () if writes else call.tensors, on_purpose, table)
        if is_product and finiteness.unread:
            finiteness.vouch_for(op, inputs)
            finiteness.catch_up(inputs, call.tensors)

    def _read_operands(self, call: Call, result: Op, picks: bool) -> None:
        """Those of whose entries the operation read all."""
        read = set() if picks else {each.id for each in _read_by(call) if each.id in result.inputs}
        for op, tensor in zip(call.inputs, call.tensors, strict=True):
            if op.id in read and not (result.writes and op.storage == result.storage):
                self._finiteness.catch_up([op], [tensor])

    def _set_flag(self, call: Call) -> None:
        tensor, source = call.tensors[0], call.inputs[0]
        if source.requires_grad == tensor.requires_grad:
            return
        leaf = source.leaf if source.leaf is not None else self._cell.inventory.known_leaf(tensor)
        if leaf is not None:
            record = self._cell.inventory.leaves[leaf]
            record.trainable, record.frozen = tensor.requires_grad, None if tensor.requires_grad else call.place
        name = "detach_" if call.name == "detach_" else "requires_grad_"
        self._values.add(name, call.place, (source.id,), tensor, in_custom_function=call.in_custom_function)

    def _touch_grad(self, call: Call, result: Any) -> None:
        source = call.inputs[0]
        if call.name == "set_grad":
            if source.leaf is not None:
                replaced = call.inputs[1].id if len(call.inputs) > 1 else 0
                self._cell.zero_grads.append(
                    ZeroGrad(self._cell.tick(), call.place, frozenset([source.leaf]), None, replaced)
                )
        elif result is None:
            self._values.add_other("grad", call.place, (source.id,), "nothing")
        else:
            self._values.add("grad", call.place, (source.id,), result)
            if (storage := self._cell.storages.of(result)).key:
                storage.grad_of = source.leaf

    def _leave_torch(self, call: Call, ids: tuple[int, ...], result: Any) -> None:
        more: dict[str, Any] = {"switch": call.switch, "in_custom_function": call.in_custom_function}
        if isinstance(result, np.ndarray):
            self._values.add_other(call.name, call.place, ids, "array", **more)
        elif is_a(call.name, "no result"):
            self._values.add_other(call.name, call.place, ids, "nothing", arguments=call.arguments, **more)
        elif is_a(call.name, "to python"):
            op = self._values.add_other(call.name, call.place, ids, "number", **more)
            numbers = self._cell.shared.numbers
            for number in result[:64] if isinstance(result, list) else [result]:
                if type(number) is float:
                    numbers[id(number)] = (number, op.id)
            while len(numbers) > _MOST_NUMBERS:
                numbers.popitem(last=False)


def _read_by(call: Call) -> list[Op]:
    """The tensors whose values went into the result."""
    name, inputs = call.name, call.inputs
    # An overwritten tensor keeps its place in the graph, so it still counts where it has one.
    if is_a(name, "overwrites") and inputs and (name[:3] == "new" or inputs[0].leaf or not inputs[0].requires_grad):
        return inputs[1:]
    return [] if is_a(name, "reads none") else inputs[:1] if is_a(name, "reads first") else inputs


def _written_by(call: Call, result: Any, versions: list[int]) -> list[Tensor]:
    name, tensors = call.name, call.tensors
    written = [each for each, old, new in zip(tensors, call.versions, versions, strict=True) if old != new]
    is_uncounted = tensors and tensors[0].is_inference() and (name == "__setitem__" or result is tensors[0])
    if name == "set_data" or (is_uncounted and not written):
        return tensors[:1]
    # Views of one tensor share its version counter; the first argument is the one that was written.
    return written if name.startswith("_foreach") else written[:1]


@cache
def _changes_all_of_its_first(name: str) -> bool:
    is_in_place = name.endswith("_") and (not name.startswith("__") or name[2] == "i")
    return is_in_place and not is_a(name, "writes a part", "overwrites", "handle", "reads none", "view", "to python")


def computes_with_gradients(name: str, operands: Iterable[Any]) -> bool:
    """Whether an operation takes a tensor that requires grad, other than as the building of a layer does."""
    if name == "grad_fn" or (name.endswith("_") and not name.startswith("__")):
        return False
    return any(issubclass(type(each), Tensor) and each.requires_grad for each in operands)


def name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    if name in ("__get__", "__set__", "__delete__"):
        descriptor = function.__self__  # type: ignore[attr-defined]
        attribute = getattr(getattr(descriptor, "fget", descriptor), "__name__", "").lstrip("_")
        return attribute if name == "__get__" else f"set_{attribute}"
    return name


def _is_infinite(number: object) -> bool:
    return type(number) is float and math.isinf(number)


def _tensors_in(result: Any) -> list[Tensor]:
    results = result if issubclass(type(result), (tuple, list)) else (result,)
    return [each for each in results if issubclass(type(each), Tensor)]
