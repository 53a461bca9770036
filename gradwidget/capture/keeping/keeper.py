"""Notes the calls of the first traced steps of each model, within a budget of memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from types import FrameType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from gradwidget.capture import internals, random_state
from gradwidget.capture.keeping.steps import Call, Held, KeptModel, Slot, Step, behind, tensors_in
from gradwidget.capture.names.libraries import TORCH
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.tensors import measure
from gradwidget.capture.tensors.values import Values
from gradwidget.data.gaps import Gaps
from gradwidget.data.operations import is_a
from gradwidget.data.options import Experiments
from gradwidget.data.trace import BackwardPass, Op

if TYPE_CHECKING:
    from gradwidget.capture.hooks.operations import Call as Traced

ROOM = 32 << 20  # bytes of copies
MOST_MODELS, MOST_STEPS = 4, 32
ENOUGH_CALLS, MOST_CALLS = 4_000, 30_000  # of all the steps of one model; of one step
_PLAIN: set[type] = {type(None), type(...), bool, int, float, complex, str, range}
_PLAIN |= {torch.Size, torch.dtype, torch.device, torch.layout, torch.memory_format}
_ORDINARY = (Tensor, torch.nn.Parameter)
_SAME_VALUES = ("alias", "apply", "rewrap", "requires_grad_", "detach_")  # names of an `Op` that no call made
_NOT_WHOLE = "a part of the loss was computed out of view, by `autograd.grad`, or before another backward pass"


class Keeper:
    def __init__(self, values: Values, gaps: Gaps, experiments: Experiments) -> None:
        self._values, self._gaps, self._experiments = values, gaps, experiments
        self._room = math.inf if experiments == "all" else ROOM
        self.models: dict[object, KeptModel] = {}
        self.examine_now: Callable[[KeptModel], None] | None = None  # for weights that are too large to copy
        self.pending: Call | None = None
        self._wants_steps, self._has_failed = True, False
        self._leaves: set[int] = set()
        self._weight_storages: set[int] = set()
        self._latest: KeptModel | None = None
        self.clear()

    def clear(self) -> None:
        self._calls: list[Call] = []
        self._made: set[int] = set()
        self._held: dict[int, Held] = {}
        self._taken, self.pending = 0, None

    def before(self, traced: Traced, function: Any, args: Any, kwargs: Any, frame: FrameType) -> None:
        """Only a call that depends on a weight is kept. Once there are enough steps, it takes a new weight."""
        self.pending, has_weight, goes_on = None, False, False
        for op in traced.inputs:
            if op.id in self._made or (op.name in _SAME_VALUES and self._continues(op)):
                goes_on = True
            elif op.leaf is not None and (op.requires_grad or traced.name == "embedding") and not traced.switch:
                has_weight = has_weight or self._wants_steps or op.leaf not in self._leaves
        try:
            if (goes_on or has_weight) and not self._has_failed and _computes(function, traced.name):
                self.pending = self._prepare(traced, function, args, kwargs)
            elif (model := self._latest) and traced.name == "clamp" and "clip_grad" in frame.f_code.co_name:
                model.max_norm = float(locals_of(frame)["max_norm"])
        except Exception as error:
            self._give_up(error)

    def after(self, traced: Traced, result: Any) -> None:
        call, self.pending = self.pending, None
        assert call is not None
        try:
            with internals.unobserved():
                results, versions = tensors_in(result), internals.versions(traced.tensors)
                if versions != traced.versions:
                    changed = (op for op, a, b in zip(call.reads, versions, traced.versions, strict=True) if a != b)
                    if any(op.storage in self._weight_storages for op in changed):
                        return  # a replay must never write into a weight
                    results += traced.tensors
                for at, tensor in enumerate(results):
                    if (key := self._values.known(tensor) or 0) > max(op.id for op in call.reads):
                        call.makes.append((at, self._values.ops[key]))
                        self._made.add(key)
            self._calls += [call] if call.makes else []
            if len(self._calls) > MOST_CALLS:
                self.clear()
        except Exception as error:
            self._give_up(error)

    def end_step(self, backward: BackwardPass, loss: Any) -> None:
        if not backward.accumulates:
            return
        try:
            if self._calls and backward.loss is not None and len(backward.roots) == 1:
                self._hold(self._values.ops[backward.roots[0]], loss)
                self._add(backward)
        except Exception as error:
            self._give_up(error)
        finally:
            self.clear()

    def note_optimizer(self, key: int, optimizer: torch.optim.Optimizer, leaves: list[int]) -> None:
        for model in self.models.values():
            if (
                key not in model.optimizers
                and len(model.optimizers) < 2
                and not model.weights.keys().isdisjoint(leaves)
            ):
                rest = iter(leaves)
                groups = [
                    {name: measure.number(each) if isinstance(each, Tensor) else each for name, each in group.items()}
                    | {"params": [next(rest) for _ in group["params"]]}
                    for group in optimizer.param_groups
                ]
                model.optimizers[key] = type(optimizer), groups

    def _prepare(self, traced: Traced, function: Any, args: Any, kwargs: Any) -> Call | None:
        slots = {id(tensor): Slot(op.id) for tensor, op in zip(traced.tensors, traced.inputs, strict=True)}
        try:
            args, kwargs = _blank(args, slots), {name: _blank(each, slots) for name, each in kwargs.items()}
        except KeyError:  # a function, a generator or another object of the user's
            return None
        if not all(map(self._hold, traced.inputs, traced.tensors)):
            return None
        device = traced.tensors[0].device
        state = (device, random_state.of(device)) if _may_draw(traced.name) else None
        return Call(function, args, kwargs, traced.inputs, [], not traced.switch, internals.autocast(device), state)

    def _continues(self, op: Op) -> bool:
        """A copy that becomes a leaf is a weight of its own. Embeddings are made leaves only for a checkpoint."""
        return op.inputs[0] in self._made and (op.leaf is None or self._values.ops[op.inputs[0]].name == "embedding")

    def _hold(self, op: Op, tensor: Tensor) -> bool:
        """Makes sure that a replay will have this value."""
        if op.id in self._made or op.id in self._held:
            return True
        if op.name in _SAME_VALUES and self._continues(op):
            sources = [self._values.ops[key] for key in op.inputs if key in self._made]
            if sources[0].shape == op.shape:
                function = Tensor.detach if op.name in ("rewrap", "detach_") else _itself
                self._calls.append(Call(function, (Slot(sources[0].id),), {}, sources, [(0, op)]))
                self._made.add(op.id)
                return True
        if (
            type(tensor) not in _ORDINARY
            or not op.storage
            or tensor.is_nested
            or not measure.is_readable(tensor.device)
        ):
            return False
        held = self._held[op.id] = Held(tensor)
        if op.leaf is not None:
            self._weight_storages.add(op.storage)
        is_needed = type(tensor) is Tensor and (op.leaf is None or self._experiments != "off")
        if is_needed and self._taken + held.size <= self._room:  # it may be gone by the backward pass
            self._taken += held.size
            held.keep()
        return True

    def _add(self, backward: BackwardPass) -> None:
        calls = behind(backward.roots[0], self._calls)
        outside = [op for call in calls for op in call.reads if op.id in self._held]
        weights = {op.id: op.leaf for op in outside if op.leaf is not None}
        step = Step(backward, calls, {op.id: self._held[op.id] for op in outside if op.leaf is None}, weights)
        is_whole = bool(calls) and not any(op.requires_grad and op.leaf is None for op in outside)
        is_copied = all(each.copy is not None for each in step.data.values())
        self._leaves |= backward.reached | {*weights.values()}
        model = self.models.get(key := (backward.line, backward.reached))
        if model is None and len(self.models) < MOST_MODELS:
            obstacle = "" if is_whole else _NOT_WHOLE
            model = self.models[key] = KeptModel([], {leaf: self._held[at] for at, leaf in weights.items()}, obstacle)
            is_copied &= is_whole and self._experiments != "off" and self._copy(model)
        elif not (model and is_whole and is_copied and {*weights.values()} <= model.weights.keys()):
            self._wants_steps = False
            return
        if len(model.steps) < MOST_STEPS:
            model.steps.append(step)
            self._room -= sum(each.size for each in step.data.values() if each.copy is not None)
        self._latest, count = model, len(model.steps)
        self._wants_steps = is_copied and count < MOST_STEPS and count * len(calls) < ENOUGH_CALLS
        if is_whole and not is_copied and self.examine_now:
            self.examine_now(model)

    def _copy(self, model: KeptModel) -> bool:
        """The weights that learn come first. A frozen one can still be read when the run has ended."""
        for learns in (True, False):
            chosen = [each for each in model.weights.values() if each.learns == learns and each.copy is None]
            if (size := sum(each.size for each in chosen)) > self._room - self._taken:
                return False
            self._room -= size
            for each in chosen:
                each.keep()
        return True

    def _give_up(self, error: Exception) -> None:
        """The trace is whole without the kept steps, so this hides no evidence."""
        self._has_failed, self.models = True, {}
        self.clear()
        Gaps().fault("keep a step", error)
        self._gaps.add(f"No experiment was possible, because keeping a step failed with {type(error).__name__}.")


def _blank(argument: Any, slots: dict[int, Slot]) -> Any:
    """With a slot for each tensor. Raises KeyError for anything that is not plain data."""
    kind = type(argument)
    if kind in _PLAIN:
        return argument
    if kind is tuple or kind is list:
        return kind([_blank(each, slots) for each in argument])
    if kind is slice and not any(isinstance(each, Tensor) for each in (argument.start, argument.stop, argument.step)):
        return argument
    return argument.copy() if issubclass(kind, np.ndarray | np.number) else slots[id(argument)]


def _computes(function: Any, name: str) -> bool:
    """Whether it is torch's own arithmetic: not a collective, a custom operator, or a change to a tensor's state."""
    if name in ("grad", "grad_fn") or name.startswith("set_") or is_a(name, "sets flag", "to python", "in place only"):
        return False
    if type(function) is FunctionType:
        file = function.__code__.co_filename
        return file.startswith(TORCH) and not file.startswith(f"{TORCH}distributed")
    return type(function).__module__ == "builtins" and type(function) is not MethodType


@lru_cache(1024)
def _may_draw(name: str) -> bool:
    return is_a(name, "train mode", "draw", "overwrites") or any(
        each in name for each in ("rand", "gumbel", "_sample", "gamma")
    )


def _itself(tensor: Tensor) -> Tensor:
    return tensor
