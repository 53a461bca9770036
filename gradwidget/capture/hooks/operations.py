"""Turns each torch call that the mode sees into entries of the value log."""

from __future__ import annotations

import itertools
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.hooks.custom_functions import CustomFunctions
from gradwidget.capture.hooks.grad_mode import EARLIER, GradModeHooks
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.inventory import Inventory, parameters_of
from gradwidget.capture.names.places import Places
from gradwidget.capture.schedule import ENTRIES_PER_UNIT, Schedule
from gradwidget.capture.tensors.storages import Storages
from gradwidget.capture.tensors.values import Values
from gradwidget.data.operations import is_a, operation
from gradwidget.data.trace import GradModeChange, Op, Place, ZeroGrad

_UNUSUAL = frozenset({"reads none", "reads first", "overwrites", "handle"})
_ORDINARY_TENSORS = {Tensor, torch.nn.Parameter}
_SETTINGS = {bool, int, str, type(None)}
_ID = attrgetter("id")
_MOST_NUMBERS = 4096
_MOST_ITEMS = 10_000


@dataclass(slots=True)
class Call:
    """What must be read before an operation runs."""

    name: str
    place: Place
    tensors: list[Tensor]
    inputs: list[Op]
    versions: list[int]
    numbers: list[Any]
    switch: GradModeChange | None
    in_custom_function: bool
    seq: int


class Operations:
    def __init__(
        self,
        journal: Journal,
        places: Places,
        storages: Storages,
        inventory: Inventory,
        values: Values,
        switches: GradModeHooks,
        functions: CustomFunctions,
    ) -> None:
        self._journal, self._places, self._storages, self._inventory = journal, places, storages, inventory
        self._values, self._grad_mode, self._functions = values, switches, functions
        self.schedule = Schedule(trace_all=False)
        self.zero_grads: list[ZeroGrad] = []
        self.in_step = 0  # operations since the last backward pass
        self.idle = 0  # operations since the last one that had to do with gradients
        self.failed: tuple[int, int] | None = None  # id of the latest exception, and the operation that raised it
        self._numbers: OrderedDict[int, tuple[float, int]] = OrderedDict()  # floats that left a tensor, by identity

    def before(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType) -> Call | None:
        tensors: list[Tensor] = [*args]
        numbers: list[Any] = []
        if not _ORDINARY_TENSORS.issuperset(map(type, args)):
            tensors.clear()
            _sort_arguments(args, tensors, numbers)
        if kwargs and not _SETTINGS.issuperset(map(type, kwargs.values())):
            _sort_arguments(kwargs.values(), tensors, numbers)
        if not _ORDINARY_TENSORS.issuperset(map(type, tensors)) and any(map(torch.nn.parameter.is_lazy, tensors)):
            return None
        places = self._places
        place = places.at(frame)
        switch, in_custom_function = None, False
        if places.applying is not None:
            switch, in_custom_function = self._functions.inside(self._grad_mode.current)
        else:
            self._functions.current = None
            if not torch.is_grad_enabled():
                switch = self._grad_mode.current or EARLIER
        inputs = [*map(self._values.of, tensors, itertools.repeat(place))]
        versions = internals.versions(tensors)
        return Call(name, place, tensors, inputs, versions, numbers, switch, in_custom_function, internals.next_seq())

    def after(self, call: Call, result: Any) -> None:
        name, tensors, inputs, seqs = call.name, call.tensors, call.inputs, (call.seq, internals.next_seq())
        self.in_step += 1
        self.idle = 0 if seqs[0] != seqs[1] or computes_with_gradients(name, tensors) else self.idle + 1
        self.schedule.spent += 1
        now = internals.versions(tensors)
        is_new = type(result) is Tensor and id(result) not in map(id, tensors)
        if (
            is_new
            and now == call.versions
            and inputs
            and _UNUSUAL.isdisjoint(operation(name).traits)
            and not (call.numbers or inputs[0].through_data)
        ):
            # By far the most common: it read all of its tensors, changed none, and made one.
            self._mark_used(inputs)
            op = self._values.add(
                name, call.place, (*map(_ID, inputs),), result, seqs, False, call.switch, call.in_custom_function
            )
            self._inspect(op, result, call)
        elif name in ("grad", "set_grad"):
            self._touch_grad(call, result)
        elif is_a(name, "sets flag"):
            self._set_flag(call)
        else:
            self._log_results(call, result, seqs, now)

    def _log_results(self, call: Call, result: Any, seqs: tuple[int, int], now: list[int]) -> None:
        name, tensors, inputs, versions, numbers = call.name, call.tensors, call.inputs, call.versions, call.numbers
        read = [] if is_a(name, "reads none") else inputs[:1] if is_a(name, "reads first") else inputs
        if (
            is_a(name, "overwrites")
            and inputs
            and (name.startswith("new") or inputs[0].leaf or not inputs[0].requires_grad)
        ):
            read = inputs[1:]
        ids = (*map(_ID, read),)
        if numbers:
            ids += tuple(self._numbers[id(each)][1] for each in numbers[:_MOST_NUMBERS] if id(each) in self._numbers)
        from_python = bool(numbers) or (is_a(name, "constructor") and not read)
        written = [] if now == versions else [each for at, each in enumerate(tensors) if now[at] != versions[at]]
        if name == "set_data":
            written = tensors[:1]
            if inputs[0].leaf is not None:
                self._inventory.rebind(inputs[0].leaf, tensors[0])
        elif not written and tensors and tensors[0].is_inference() and (name == "__setitem__" or result is tensors[0]):
            written = tensors[:1]
        if not is_a(name, "handle") and not (written and seqs[0] == seqs[1]):
            self._mark_used(read)

        given = set(map(id, tensors))
        made = [each for each in _tensors_in(result) if id(each) not in given]
        # Views of one tensor share its version counter; the first argument is the one that was written.
        written = written if name.startswith("_foreach") else written[:1] if len(written) > 1 else written
        for position, tensor in enumerate((*written, *made)):
            writes = position < len(written)
            raw = name in ("data", "set_data") or bool(
                inputs
                and inputs[0].through_data
                and inputs[0].name != "set_data"
                and inputs[0].storage == self._storages.of(tensor).key
            )
            op = self._values.add(
                name, call.place, ids, tensor, seqs, writes, call.switch, call.in_custom_function, from_python, (), raw
            )
            self._inspect(op, tensor, call)
        if not written and not made:
            self._leave_torch(call, ids, result)

    def fail(self, call: Call, error: BaseException) -> None:
        inputs = tuple(op.id for op in call.inputs)
        op = self._values.add_other(call.name, call.place, inputs, "nothing", switch=call.switch)
        self.failed = (id(error), op.id)

    def zero_grad(self, owner: torch.optim.Optimizer | torch.nn.Module, frame: FrameType) -> None:
        inventory, optimizer = self._inventory, None
        if isinstance(owner, torch.optim.Optimizer):
            optimizer = inventory.optimizer(owner)
            inventory.note_held(optimizer, parameters_of(owner))
            leaves = inventory.optimizers[optimizer].held
        else:
            leaves = frozenset(map(inventory.leaf, torch.nn.Module.parameters(owner)))
        self.schedule.spent += 1 + len(leaves) / 4
        self.zero_grads.append(ZeroGrad(self._journal.tick(), self._places.here(frame), leaves, optimizer))

    def begin_pass(self) -> None:
        self.schedule.operations += self.in_step
        self.in_step = 0

    def _mark_used(self, read: list[Op]) -> None:
        for op in read:
            if op.leaf is not None:
                self._inventory.leaves[op.leaf].used = True

    def _inspect(self, op: Op, tensor: Tensor, call: Call) -> None:
        name, inputs, writes = op.name, call.inputs, op.writes
        if writes and name in ("zero_", "fill_") and (leaf := self._storages.of(tensor).grad_of) is not None:
            self.zero_grads.append(ZeroGrad(self._journal.tick(), op.place, frozenset([leaf])))
        if op.value_kind not in ("float", "complex") or is_a(name, "unchecked"):
            return
        cannot_spoil = is_a(name, "bounded") or (inputs and inputs[0].storage == op.storage and not writes)
        if cannot_spoil and self._values.are_finite(inputs):
            return
        self.schedule.spent += math.prod(op.shape) / ENTRIES_PER_UNIT
        on_purpose = any(map(_is_infinite, call.numbers[:8])) if call.numbers else False
        self._values.check(op, tensor, () if writes else call.tensors, on_purpose)

    def _set_flag(self, call: Call) -> None:
        tensor, source = call.tensors[0], call.inputs[0]
        if source.requires_grad == tensor.requires_grad:
            return
        leaf = source.leaf if source.leaf is not None else self._inventory.known_leaf(tensor)
        if leaf is not None:
            record = self._inventory.leaves[leaf]
            record.trainable, record.frozen = tensor.requires_grad, None if tensor.requires_grad else call.place
        name = "detach_" if call.name == "detach_" else "requires_grad_"
        self._values.add(name, call.place, (source.id,), tensor, in_custom_function=call.in_custom_function)

    def _touch_grad(self, call: Call, result: Any) -> None:
        source = call.inputs[0]
        if call.name == "set_grad":
            if source.leaf is not None:
                replaced = call.inputs[1].id if len(call.inputs) > 1 else 0
                self.zero_grads.append(
                    ZeroGrad(self._journal.tick(), call.place, frozenset([source.leaf]), None, replaced)
                )
        elif result is None:
            self._values.add_other("grad", call.place, (source.id,), "nothing")
        else:
            self._values.add("grad", call.place, (source.id,), result)
            if (storage := self._storages.of(result)).key:
                storage.grad_of = source.leaf

    def _leave_torch(self, call: Call, ids: tuple[int, ...], result: Any) -> None:
        more: dict[str, Any] = {"switch": call.switch, "in_custom_function": call.in_custom_function}
        if isinstance(result, np.ndarray):
            self._values.add_other(call.name, call.place, ids, "array", **more)
        elif is_a(call.name, "no result"):
            self._values.add_other(call.name, call.place, ids, "nothing", **more)
        elif is_a(call.name, "to python"):
            op = self._values.add_other(call.name, call.place, ids, "number", **more)
            for number in result[:64] if isinstance(result, list) else [result]:
                if type(number) is float:
                    self._numbers[id(number)] = (number, op.id)
            while len(self._numbers) > _MOST_NUMBERS:
                self._numbers.popitem(last=False)


def computes_with_gradients(name: str, arguments: Iterable[Any]) -> bool:
    """Whether an operation takes a tensor that requires grad, other than as the building of a layer does."""
    if name == "grad_fn" or (name.endswith("_") and not name.startswith("__")):
        return False
    return any(issubclass(type(each), Tensor) and each.requires_grad for each in arguments)


def name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    if name in ("__get__", "__set__", "__delete__"):
        descriptor = function.__self__  # type: ignore[attr-defined]
        attribute = getattr(getattr(descriptor, "fget", descriptor), "__name__", "").lstrip("_")
        return attribute if name == "__get__" else f"set_{attribute}"
    return name


def _sort_arguments(arguments: Any, tensors: list[Tensor], numbers: list[Any], depth: int = 3) -> None:
    for argument in arguments:
        kind = type(argument)
        if issubclass(kind, Tensor):
            tensors.append(argument)
        elif kind is list or kind is tuple:
            if depth and len(numbers) < _MOST_ITEMS:
                _sort_arguments(argument[:_MOST_ITEMS], tensors, numbers, depth - 1)
        elif kind is float or issubclass(kind, (np.ndarray, np.floating)):
            numbers.append(argument)


def _is_infinite(number: object) -> bool:
    return type(number) is float and math.isinf(number)


def _tensors_in(result: Any) -> list[Tensor]:
    results = result if issubclass(type(result), (tuple, list)) else (result,)
    return [each for each in results if issubclass(type(each), Tensor)]
