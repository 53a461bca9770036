"""Observes `optimizer.step()` through torch's global hooks, and the building of optimizers."""

from __future__ import annotations

import itertools
import sys
import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from gradwidget.capture import internals, sequence
from gradwidget.capture.curves import rate_of
from gradwidget.capture.hooks.grad_mode import GradModeHooks
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.hooks.tracing import Tracing
from gradwidget.capture.names.inventory import parameters_of
from gradwidget.capture.state import CellState
from gradwidget.capture.step_limit import StepLimit
from gradwidget.data.trace import Optimizer, OptimizerStep

MOST_OPTIMIZERS = 64  # whose steps look new; a loop that keeps building them must not use up the returns of tracing
_PLAIN = {Tensor, torch.nn.Parameter}  # a subclass would notice that its `.grad` is read
_is_compiling = torch.compiler.is_dynamo_compiling


class OptimizerHooks:
    """One cell's optimizer steps."""

    def __init__(self, cell: CellState, tracing: Tracing, grad_mode: GradModeHooks, limit: StepLimit | None) -> None:
        self._limit = limit
        self._cell, self._tracing, self._grad_mode, self._schedule = cell, tracing, grad_mode, cell.schedule
        self._handles: list[Any] = []
        self._sampler, self._measured = cell.sampler, 0  # id of the optimizer whose step is being measured
        self._is_probed = False
        self._paused_for = 0  # id of the optimizer whose own operations the mode is sitting out
        self._pattern: object = None

    def install(self, patches: Patches) -> None:
        patches.wrap(torch.optim.Optimizer, "__init__", self._around_construction)
        for hook in (OptimizerHooks._before, OptimizerHooks._after):
            internals.hide_from_dynamo(hook.__code__)
        self._handles.append(register_optimizer_step_pre_hook(self._before))
        self._handles.append(register_optimizer_step_post_hook(self._after))

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()
        self._handles, self._sampler.weights = [], {}

    def record_refused(self, optimizer: torch.optim.Optimizer) -> None:
        self._cell.counter.count_update(optimizer)
        self._record(optimizer, without_grad=1)

    def _around_construction(self, original: Any) -> Any:
        def __init__(*args: Any, **kwargs: Any) -> None:
            try:
                if not _is_compiling() and self._cell.open:
                    with self._cell.gaps.guard("observe a new optimizer"):
                        self._cell.batches.forget_rows()
                        self._cell.are_settings_read = False
                        self._tracing.begin_phase()
                original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return __init__

    def _before(self, optimizer: torch.optim.Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if _is_compiling():
            return
        self._grad_mode.handled = sys.exception()
        if self._sampler.iteration == self._schedule.iteration or self._schedule.detailed:
            self._begin_measuring(optimizer, _has_closure(args, kwargs))
        if not (self._schedule.detailed or self._tracing.on_stack) or not self._cell.open:
            self._grad_mode.in_optimizer = len(args) == 1 and not kwargs
            return
        try:
            # A closure, a hook and a step of the user's own are the user's code, which must stay in view.
            is_torch_alone = type(optimizer).__module__[:6] == "torch." and not internals.has_step_hooks(optimizer)
            if not _has_closure(args, kwargs) and is_torch_alone and self._cell.on_own_thread():
                self._grad_mode.in_optimizer = True
                if self._tracing.pause("optimizer step"):
                    self._paused_for = id(optimizer)
        except Exception as error:
            self._cell.gaps.fault("observe an optimizer step", error)

    def _after(self, optimizer: torch.optim.Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if _is_compiling() or not self._cell.open:
            return
        schedule, counter = self._schedule, self._cell.counter
        try:
            if schedule.quiet_until and not self._measured and counter.is_routine_update(optimizer):
                return
            with internals.unobserved():
                groups = optimizer.param_groups
                without_grad = 0
                for group in groups:
                    for tensor in group["params"]:
                        if tensor.grad is None:
                            without_grad += 1
                number = counter.number_of(optimizer)
                pattern = (number, without_grad, counter.count - counter.count_at_update)
                counter.count_at_update = counter.count
                counter.count_update(optimizer)
                is_usual = pattern == self._pattern == (number, 0, 1) and counter.turns_before == 1
                is_plain = is_usual and not self._limit and _PLAIN.issuperset(map(type, parameters_of(optimizer)))
                counter.lone_optimizer = number * is_plain
                if pattern != self._pattern:
                    self._pattern = pattern
                    schedule.observe((min(number, MOST_OPTIMIZERS), *pattern[1:]))
                    if groups and groups[0]["params"]:
                        counter.optimizer = weakref.ref(optimizer)
                if schedule.detailed and not internals.in_cuda_graph():
                    self._record(optimizer, without_grad)
                if self._measured == id(optimizer):
                    self._end_measuring(optimizer)
        except Exception as error:
            self._cell.gaps.fault("observe an optimizer step", error)
        finally:
            self._grad_mode.in_optimizer, self._grad_mode.handled = False, None
            if self._paused_for == id(optimizer):
                self._paused_for = 0
                self._tracing.resume("optimizer step")
            elif schedule.detailed:
                self._tracing.follow_schedule()
        if self._limit:
            self._limit.after_update(id(optimizer))

    def _record(self, optimizer: torch.optim.Optimizer, without_grad: int) -> None:
        cell, inventory = self._cell, self._cell.inventory
        tensors, key = inventory.held_by(optimizer), inventory.optimizer(optimizer)
        held = had_grad = inventory.optimizers[key].held
        if without_grad:
            had_grad = frozenset(leaf for leaf, tensor in tensors.items() if tensor.grad is not None)
        cell.used_leaves |= held
        _describe(inventory.optimizers[key], optimizer, inventory.note_held(key, parameters_of(optimizer)))
        cell.keeper.note_optimizer(key, optimizer, list(tensors))
        place, rates = cell.places.here(sys._getframe(2)), tuple(map(rate_of, optimizer.param_groups))
        cell.optimizer_steps.append(OptimizerStep(
            cell.tick(), place, cell.schedule.iteration, key, held, had_grad, sequence.upcoming(), cell.counter.steps,
            rates, cell.counter.number_of(optimizer),
        ))  # fmt: skip
        self._schedule.spent += 1 + len(tensors) / 8
        self._schedule.end_update()

    def _begin_measuring(self, optimizer: torch.optim.Optimizer, has_closure: bool) -> None:
        cell, schedule = self._cell, self._schedule
        self._is_probed = schedule.detailed and (has_closure or cell.probed_iteration == schedule.iteration)
        is_due = self._is_probed or self._sampler.iteration == schedule.iteration
        if is_due and cell.open and not internals.in_transform():
            with cell.gaps.guard("observe an optimizer step"), internals.unobserved():
                if self._is_probed:
                    cell.inventory.held_by(optimizer)  # a closure's first pass is yet to come
                self._sampler.before_update(optimizer)
                self._measured = id(optimizer)
                schedule.spent += len(self._sampler.weights) * self._is_probed

    def _end_measuring(self, optimizer: torch.optim.Optimizer) -> None:
        self._measured, ratios = 0, self._sampler.after_update(optimizer)
        for leaf, ratio in ratios.items() if self._is_probed else ():
            self._cell.inventory.leaves[leaf].update_ratio = ratio


def _has_closure(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return (len(args) > 1 and callable(args[1])) or kwargs.get("closure") is not None


def _describe(record: Optimizer, optimizer: torch.optim.Optimizer, leaves: list[int]) -> None:
    groups, states = optimizer.param_groups, getattr(optimizer, "state", {}).values()
    record.has_state = record.has_state or any(each is not None for state in states for each in _values_of(state))
    record.maximizes = any(group.get("maximize") is True for group in groups)
    record.is_scheduled = any("initial_lr" in group for group in groups)
    was_set = len(groups) == 1 and groups[0].get("lr") is not getattr(optimizer, "defaults", {}).get("lr")
    record.has_own_schedule = was_set or type(optimizer).__module__[:6] != "torch."
    if len(groups) > 1 and sum(map(len, record.groups)) != len(leaves):
        remaining = iter(leaves)
        record.groups = tuple(frozenset(itertools.islice(remaining, len(group["params"]))) for group in groups)


def _values_of(state: object) -> Iterable[object]:
    return state.values() if isinstance(state, dict) else [state]
