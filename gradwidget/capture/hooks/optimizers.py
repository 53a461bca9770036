"""Observes `optimizer.step()` through torch's global hooks, and the building of optimizers."""

from __future__ import annotations

import sys
import weakref
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from gradwidget.capture import internals
from gradwidget.capture.hooks.backward import BackwardHooks
from gradwidget.capture.hooks.grad_mode import GradModeHooks
from gradwidget.capture.hooks.mode import Mode
from gradwidget.capture.hooks.node_hooks import MOST_DETAILED
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import Places
from gradwidget.capture.schedule import Schedule
from gradwidget.capture.tensors import measure
from gradwidget.capture.tensors.measure import Meter
from gradwidget.data.trace import Leaf, OptimizerStep

_is_compiling = torch.compiler.is_dynamo_compiling


class OptimizerHooks:
    """One cell's optimizer steps."""

    def __init__(
        self,
        journal: Journal,
        schedule: Schedule,
        places: Places,
        inventory: Inventory,
        switches: GradModeHooks,
        mode: Mode,
        passes: BackwardHooks,
        meter: Meter,
    ) -> None:
        self._journal, self._schedule, self._places, self._inventory = journal, schedule, places, inventory
        self._grad_mode, self._mode, self._passes, self._meter = switches, mode, passes, meter
        self.records: list[OptimizerStep] = []
        self._handles: list[Any] = []
        self._samples: dict[int, Tensor] = {}
        self._paused_for = 0  # id of the optimizer whose own operations the mode is sitting out
        self._pattern: object = None

    def install(self, patches: Patches) -> None:
        patches.wrap(torch.optim.Optimizer, "__init__", self._around_construction)
        for hook in (OptimizerHooks._before, OptimizerHooks._after):
            internals.hide_from_dynamo(hook.__code__)
        self._handles = [register_optimizer_step_pre_hook(self._before), register_optimizer_step_post_hook(self._after)]

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()
        self._handles, self._samples = [], {}

    def _around_construction(self, original: Any) -> Any:
        def __init__(*args: Any, **kwargs: Any) -> None:
            try:
                if not _is_compiling() and self._journal.open and not self._schedule.detailed:
                    self._begin_phase()
                original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return __init__

    def _begin_phase(self) -> None:
        try:
            self._schedule.begin_phase()
            self._mode.follow(self._schedule.detailed)
        except Exception as error:
            self._journal.fault("a new optimizer", error)

    def _before(self, optimizer: torch.optim.Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if _is_compiling():
            return
        if not self._schedule.detailed or not self._journal.open:
            self._grad_mode.muted = len(args) == 1 and not kwargs
            return
        try:
            has_closure = (len(args) > 1 and callable(args[1])) or kwargs.get("closure") is not None
            # A closure and a step of the user's own are the user's code, which must stay in view.
            if not has_closure and type(optimizer).__module__[:6] == "torch." and self._journal.on_own_thread():
                self._grad_mode.muted = True
                if self._mode.recording and not self._paused_for:
                    self._paused_for = id(optimizer)
                    self._mode.pause()
            if has_closure or self._passes.probed_step == self._schedule.step:
                with internals.unobserved():
                    self._take_samples(optimizer)
        except Exception as error:
            self._journal.fault("an optimizer step", error)

    def _after(self, optimizer: torch.optim.Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if _is_compiling() or not self._journal.open:
            return
        schedule, counter = self._schedule, self._passes.counter
        try:
            with internals.unobserved():
                groups = optimizer.param_groups
                without_grad = 0
                for group in groups:
                    for tensor in group["params"]:
                        if tensor.grad is None:
                            without_grad += 1
                pattern = (id(optimizer), without_grad, counter.count - counter.count_at_update)
                counter.count_at_update = counter.count
                if pattern != self._pattern:
                    self._pattern = pattern
                    schedule.observe(pattern)
                    if groups and groups[0]["params"]:
                        counter.optimizer = weakref.ref(optimizer)
                if schedule.detailed:
                    self._record(optimizer, without_grad)
        except Exception as error:
            self._journal.fault("an optimizer step", error)
        finally:
            self._grad_mode.muted = False
            if self._paused_for == id(optimizer):
                self._paused_for = 0
                self._mode.resume(schedule.detailed)
            elif schedule.detailed and not self._mode.recording:
                self._mode.follow(True)

    def _record(self, optimizer: torch.optim.Optimizer, without_grad: int) -> None:
        inventory = self._inventory
        tensors, key = inventory.held_by(optimizer), inventory.optimizer(optimizer)
        record = inventory.optimizers[key]
        if not record.steps:
            for leaf in tensors:
                inventory.leaves[leaf].used = True
        record.steps += 1
        fed = (
            frozenset(leaf for leaf, tensor in tensors.items() if tensor.grad is not None)
            if without_grad
            else record.held
        )
        place = self._places.here(sys._getframe(2))
        self.records.append(
            OptimizerStep(self._journal.tick(), place, self._schedule.step, key, record.held, fed, internals.next_seq())
        )
        self._schedule.spent += 1 + len(tensors) / 8
        self._schedule.end_update()
        samples, self._samples = self._samples, {}
        for leaf, old in samples.items():
            if leaf in fed and (weight := measure.plain(tensors[leaf])) is not None:
                sizes = torch.stack([(measure.sample(weight) - old).norm(), old.norm()])
                self._meter.fetch(sizes, partial(_set_update_ratio, inventory.leaves[leaf]))

    def _take_samples(self, optimizer: torch.optim.Optimizer) -> None:
        tensors = self._inventory.held_by(optimizer)
        if len(tensors) <= MOST_DETAILED:
            weights = {leaf: measure.plain(tensor) for leaf, tensor in tensors.items() if tensor.requires_grad}
            self._samples = {leaf: measure.sample(weight) for leaf, weight in weights.items() if weight is not None}
            self._schedule.spent += len(self._samples)


def _set_update_ratio(leaf: Leaf, sizes: list[float]) -> None:
    change, weight = sizes
    leaf.update_ratio = change / weight if weight else None
