"""Turns each torch call that the mode sees into entries of the value log."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import compress
from operator import ne
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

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
from gradwidget.capture.tensors.measure import is_surely_finite
from gradwidget.data.operations import Trait, is_a, operation
from gradwidget.data.trace import Arguments, GradModeChange, Op, Place, ZeroGrad

_UNUSUAL = frozenset({"reads none", "reads first", "overwrites", "handle"})
_MOST_NUMBERS = 4096


@dataclass(slots=True)
class Call:
    """What must be read before an operation runs."""

    name: str
    traits: frozenset[Trait]
    place: Place
    tensors: list[Tensor]
    inputs: list[Op]
    versions: list[int]
    numbers: list[Any]
    arguments: Arguments
    switch: GradModeChange | None
    in_custom_function: bool
    seq: int
    args: tuple[Any, ...]


class Operations:
    def __init__(self, cell: CellState, numeric: FunctionInputs | None) -> None:
        self._cell, self._values, self._schedule = cell, cell.values, cell.schedule
        self._finiteness = cell.values.finiteness
        self._functions = CustomFunctions(cell, numeric)
        self._operands = Operands(cell.options.measured, cell.values.statistics)

    def before(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType) -> Call | None:
        tensors, numbers, scalars = arguments.sort(args, kwargs)
        if not arguments.ORDINARY_TENSORS.issuperset(map(type, tensors)) and any(map(is_lazy, tensors)):
            return None
        places = self._cell.places
        place = places.at(frame)
        switch, in_function = None, False
        if places.applying is not None:
            switch, in_function = self._functions.inside(self._cell.shared.grad_mode_off)
        else:
            self._functions.current = None
            if not torch.is_grad_enabled():
                switch = self._cell.shared.grad_mode_off or EARLIER
        inputs = []
        for tensor in tensors:  # here and below, a loop costs less than `map` or a comprehension
            inputs.append(self._values.of(tensor, place))
        self._operands.measure(name, place, inputs, tensors)
        if self._finiteness.unread and _changes_all_of_its_first(name):
            self._finiteness.catch_up(inputs[:1], tensors)  # afterwards the old values are gone
        if name == "__getitem__":
            scalars = ((1, arguments.index(args[1])),)
        traits, versions, seq = operation(name).traits, internals.versions(tensors), sequence.upcoming()
        return Call(name, traits, place, tensors, inputs, versions, numbers, scalars, switch, in_function, seq, args)

    def after(self, call: Call, result: Any) -> None:
        name, tensors, inputs, seq = call.name, call.tensors, call.inputs, sequence.upcoming()
        schedule, makes_nodes, seqs = self._schedule, seq != call.seq, (call.seq, seq)
        schedule.since_pass += 1
        schedule.spent += 1
        schedule.idle = 0 if makes_nodes or computes_with_gradients(name, tensors) else schedule.idle + 1
        schedule.stale = 0 if makes_nodes else schedule.stale + 1
        if (kind := (name, id(call.place), makes_nodes)) not in schedule.seen:
            schedule.note_new(kind)
        now = internals.versions(tensors)
        is_usual = inputs and type(result) is Tensor and now == call.versions and _UNUSUAL.isdisjoint(call.traits)
        for tensor in tensors:
            is_usual = is_usual and tensor is not result
        if is_usual and not inputs[0].through_data:
            # By far the most common: it read all of its tensors, changed none, and made one.
            op = self._values.add(
                name, call.place, self._use(inputs, call.numbers, True), result, seqs, call.arguments, call.switch,
                call.in_custom_function, bool(call.numbers),
            )  # fmt: skip
            self._inspect(op, result, call)
        elif name in ("grad", "set_grad"):
            self._touch_grad(call, result)
        elif "sets flag" in call.traits:
            self._set_flag(call)
        else:
            self._log_results(call, result, seqs, now)

    def _use(self, read: list[Op], numbers: list[Any], marks_leaves: bool) -> tuple[int, ...]:
        """The ids of these values, and of those that the numbers came from."""
        ids, known = [], self._cell.shared.numbers
        for op in read:
            ids.append(op.id)
            if op.leaf is not None and marks_leaves:
                self._cell.used_leaves.add(op.leaf)
        if numbers and known:
            ids += [known[id(each)][1] for each in numbers[:_MOST_NUMBERS] if id(each) in known]
        return tuple(ids)

    def _log_results(self, call: Call, result: Any, seqs: tuple[int, int], now: list[int]) -> None:
        name, traits, read, written = call.name, call.traits, _read_by(call), _written_by(call, result, now)
        ids = self._use(read, call.numbers, "handle" not in traits and not (written and seqs[0] == seqs[1]))
        if name == "set_data" and call.inputs[0].leaf is not None:
            self._cell.inventory.rebind(call.inputs[0].leaf, call.tensors[0])
        results, given = _tensors_in(result), set(map(id, call.tensors))
        made = [each for each in results if id(each) not in given]
        if not written and not made:
            self._leave_torch(call, ids, result)
            return
        from_python = bool(call.numbers) or ("constructor" in traits and not read)
        pairs = zip(results, call.inputs, strict=False) if "pairwise" in traits else ()
        own = {id(tensor): (source.id,) for tensor, source in pairs}
        for at, tensor in enumerate((*written, *made)):
            writes, is_data = at < len(written), self._is_data(call, tensor)
            index = call.args[1] if name == "__setitem__" else ...
            op = self._values.add(
                name, call.place, own.get(id(tensor), ids), tensor, seqs, call.arguments, call.switch,
                call.in_custom_function, from_python, writes, through_data=is_data,
                written=graphs.region_of(tensor, index) if writes and is_data else None,
            )  # fmt: skip
            self._inspect(op, tensor, call)

    def _is_data(self, call: Call, result: Tensor) -> bool:
        """Whether the result is a tensor's `.data`, or a view of that."""
        source = call.inputs[0] if call.inputs else None
        if source and source.through_data and "set_data" not in (source.name, call.name) and call.name != "data":
            return source.storage == self._cell.storages.of(result).key
        return call.name in ("data", "set_data")

    def fail(self, call: Call, error: BaseException) -> None:
        ids = tuple(op.id for op in call.inputs)
        op = self._values.add_other(call.name, call.place, ids, "nothing", switch=call.switch, arguments=call.arguments)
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

    def _inspect(self, op: Op, tensor: Tensor, call: Call) -> None:
        traits, inputs, writes, finiteness = call.traits, call.inputs, op.writes, self._finiteness
        if writes and op.name in ("zero_", "fill_") and (leaf := self._cell.storages.of(tensor).grad_of) is not None:
            self._cell.zero_grads.append(ZeroGrad(self._cell.tick(), op.place, frozenset([leaf])))
        if op.value_kind not in ("float", "complex") or "unchecked" in traits:
            return
        if inputs and inputs[0].storage == op.storage and op.storage and not writes:
            if not finiteness.are_finite(inputs[:1]):
                finiteness.postpone(op, tensor, inputs[0].id)
            return
        picks, is_product = "picks" in traits, not writes and "layer" in traits and "product" in traits
        if finiteness.unread and not is_product and not picks:
            self._read_operands(call, op)
        if writes and "writes a part" in traits and math.prod(op.shape) > SMALL:
            finiteness.note_write(op, inputs, call.numbers)
        elif not ("bounded" in traits and finiteness.are_finite(inputs)):
            self._schedule.spent += math.prod(op.shape) / ENTRIES_PER_UNIT
            if not (op.shape and is_surely_finite(tensor)):
                on_purpose = any(type(each) is float and math.isinf(each) for each in call.numbers[:8])
                table = next((each.id for each in inputs if each.value_kind == op.value_kind), 0) if picks else 0
                finiteness.check(op, tensor, () if writes else call.tensors, on_purpose, table)
        if is_product and finiteness.unread:
            finiteness.vouch_for(op, inputs)
            finiteness.catch_up(inputs, call.tensors)

    def _read_operands(self, call: Call, result: Op) -> None:
        """Those of whose entries the operation read all."""
        for op, tensor in zip(call.inputs, call.tensors, strict=True):
            is_read = op.id in self._finiteness.unread and op.id in result.inputs and op in _read_by(call)
            if is_read and not (result.writes and op.storage == result.storage):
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
                leaves, replaced = frozenset([source.leaf]), call.inputs[1].id if len(call.inputs) > 1 else 0
                self._cell.zero_grads.append(ZeroGrad(self._cell.tick(), call.place, leaves, None, replaced))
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
        elif "no result" in call.traits:
            self._values.add_other(call.name, call.place, ids, "nothing", arguments=call.arguments, **more)
        elif "to python" in call.traits:
            op = self._values.add_other(call.name, call.place, ids, "number", **more)
            numbers = self._cell.shared.numbers
            for number in result[:64] if isinstance(result, list) else [result]:
                if type(number) is float:
                    numbers[id(number)] = (number, op.id)
            while len(numbers) > _MOST_NUMBERS:
                numbers.popitem(last=False)


def _read_by(call: Call) -> list[Op]:
    """The tensors whose values went into the result."""
    name, traits, inputs = call.name, call.traits, call.inputs
    # An overwritten tensor keeps its place in the graph, so it still counts where it has one.
    if "overwrites" in traits and inputs and (name[:3] == "new" or inputs[0].leaf or not inputs[0].requires_grad):
        return inputs[1:]
    return [] if "reads none" in traits else inputs[:1] if "reads first" in traits else inputs


def _written_by(call: Call, result: Any, versions: list[int]) -> list[Tensor]:
    name, tensors = call.name, call.tensors
    written = [*compress(tensors, map(ne, call.versions, versions))]
    is_uncounted = tensors and (name == "__setitem__" or result is tensors[0]) and tensors[0].is_inference()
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
    for each in operands:
        if issubclass(type(each), Tensor) and each.requires_grad:
            return name != "grad_fn" and (not name.endswith("_") or name.startswith("__"))
    return False


def name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    if name in ("__get__", "__set__", "__delete__"):
        descriptor = function.__self__  # type: ignore[attr-defined]
        attribute = getattr(getattr(descriptor, "fget", descriptor), "__name__", "").lstrip("_")
        return attribute if name == "__get__" else f"set_{attribute}"
    return name


def _tensors_in(result: Any) -> list[Tensor]:
    results = result if issubclass(type(result), (tuple, list)) else (result,)
    return [each for each in results if issubclass(type(each), Tensor)]
