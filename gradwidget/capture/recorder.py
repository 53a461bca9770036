"""Switches observation on and off around a cell, and hands over the Trace."""

from __future__ import annotations

import copy
import platform
import threading
import weakref
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.backward import BackwardHooks, asked_about, shape_of
from gradwidget.capture.hooks.custom_functions import CustomFunctions
from gradwidget.capture.hooks.grad_mode import GradModeHooks
from gradwidget.capture.hooks.mode import Mode
from gradwidget.capture.hooks.node_hooks import describe_gradients
from gradwidget.capture.hooks.operations import Operations
from gradwidget.capture.hooks.optimizers import OptimizerHooks
from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import Places, definition_of, locals_of
from gradwidget.capture.names.variable_names import VariableNames
from gradwidget.capture.retention import Retention
from gradwidget.capture.schedule import STEP_LIMIT, Schedule
from gradwidget.capture.tensors import graphs
from gradwidget.capture.tensors.measure import Meter
from gradwidget.capture.tensors.numeric import NumericCheck
from gradwidget.capture.tensors.storages import Storages
from gradwidget.capture.tensors.values import Values
from gradwidget.data.trace import BackwardPass, Failure, Mismatch, Place, Site, Source, Trace

Scope = dict[str, Any]


class Recorder:
    """Records one cell, or several in turn; then each trace also holds the operations of the cells before it."""

    def __init__(self, read_sources: Callable[[Iterable[str]], dict[str, Source]]) -> None:
        self._read_sources = read_sources
        self._journal = journal = Journal()
        self._storages, self._meter, self._patches = Storages(), Meter(), Patches()
        self._inventory = inventory = Inventory(journal, self._storages)
        self._places = places = Places(inventory.module, inventory.note_calls)
        self._values = values = Values(journal, self._storages, inventory, self._meter)
        self._grad_mode, self._functions = GradModeHooks(journal, places), CustomFunctions(journal, places)
        self._operations = Operations(
            journal, places, self._storages, inventory, values, self._grad_mode, self._functions
        )
        self._mode = Mode(journal, places, inventory, values, self._operations, _weakly(self._on_long_step))
        self._prepare(trace_all=False)

    def start(self, caller: FrameType | None, trace_all: bool = False, numeric: bool = False) -> None:
        self._prepare(trace_all)
        self._functions.numeric = NumericCheck(self._journal) if numeric else None
        self._places.stop_at(caller)
        self._watched = self._journal.open = True
        try:
            self._grad_mode.install(self._patches)
            self._passes.install(self._patches)
            self._updates.install(self._patches)
            self._mode.follow(True)
            self._mode.whole = True
        except Exception as error:
            self._journal.fault("the start of the cell", error)

    def stop(self) -> None:
        self._journal.open = False
        self._mode.remove()
        self._updates.remove()
        self._patches.undo()
        self._places.release()

    def finish(self, scopes: list[Scope], error: BaseException | None) -> Trace:
        """Read what the cell left behind. On a recorder that never started, this is the view after the fact."""
        failure, final, mismatches = None, {}, []
        try:
            with internals.unobserved():
                if error is not None:
                    failure, frames = self._examine(error)
                    scopes = [*scopes, *map(locals_of, reversed(frames))]
                reached = any(record.reached for record in self._passes.records)
                final = self._measure_what_is_left(scopes, everything=not self._watched and not reached)
            if self._functions.numeric:
                mismatches = self._functions.numeric.run()
        except Exception as fault:
            self._journal.fault("the end of the cell", fault)
        return self.snapshot(failure, final, mismatches)

    def progress(self) -> tuple[int, float | None, dict[int, float], int]:
        """The step, its loss, the latest gradient norms, and a number that changes when the trace does."""
        latest, records = self._passes.counter.losses.latest, self._passes.records
        norms = next((dict(record.norms) for record in records[:-4:-1] if record.norms), {})
        return self._schedule.step, latest[1] if latest else None, norms, len(records)

    def snapshot(
        self, failure: Failure | None = None, final: dict[int, float] | None = None, mismatches: Iterable[Mismatch] = ()
    ) -> Trace:
        """The trace so far. It touches no tensor, so any thread may ask."""
        inventory, values, passes, journal = self._inventory, self._values, self._passes, self._journal
        records = [record for record in list(passes.records) if record.norms or not journal.open]
        ops, first_bad = dict(values.ops), passes.counter.losses.first_bad
        return Trace(
            since=self._since,
            first_seq=self._first_seq,
            watched=self._watched,
            ops=ops,
            non_finite=dict(values.non_finite),
            passes=tuple(records),
            optimizer_steps=tuple(self._updates.records),
            zero_grads=tuple(self._operations.zero_grads),
            switches=tuple(self._grad_mode.recent),
            still_off=self._grad_mode.current,
            untraced_starts=tuple(values.untraced_starts),
            calls=tuple(self._functions.calls),
            backwards=self._backwards,
            refused=self._mode.refused,
            mismatches=tuple(mismatches),
            leaves={key: copy.copy(leaf) for key, leaf in list(inventory.leaves.items())},
            modules={key: copy.copy(module) for key, module in list(inventory.modules.items())},
            optimizers={key: copy.copy(each) for key, each in list(inventory.optimizers.items())},
            variables=tuple(self._variable_names.variables.values()),
            containers=tuple(self._variable_names.containers.values()),
            final=final or {},
            steps=self._schedule.step,
            unusual_steps=tuple(self._schedule.unusual_steps),
            losses=passes.counter.losses.series(),
            first_bad_loss=first_bad[0] if first_bad else None,
            failure=failure,
            sources=self._read_sources(list(self._places.files)),
            gaps=(*journal.gaps, *self._thinning(), *internals.missing()),
            compiled=self._mode.saw_compiled_code,
            scaled=self._places.saw_scaler,
            faulty=journal.faulty or not internals.can_trace() or not internals.HAS_ENGINE,
            versions={"python": platform.python_version(), "torch": str(torch.__version__)},
        )

    def _prepare(self, trace_all: bool) -> None:
        journal, places, inventory, values = self._journal, self._places, self._inventory, self._values
        self._watched = False
        self._since, self._first_seq = journal.tick(), internals.next_seq()
        self._backwards: dict[str, Site] = {}
        self._mode.saw_compiled_code = False
        journal.gaps, journal.faulty, journal.thread = {}, False, threading.get_ident()
        inventory.begin_cell()
        places.forget()
        self._operations.zero_grads, self._operations.in_step = [], 0
        self._schedule = schedule = self._operations.schedule = Schedule(trace_all)
        self._variable_names = VariableNames(inventory, values.known)
        self._passes = BackwardHooks(
            journal, schedule, places, self._storages, inventory, values, self._operations, self._mode, self._meter,
            _weakly(self._on_pass),
        )  # fmt: skip
        self._updates = OptimizerHooks(
            journal, schedule, places, inventory, self._grad_mode, self._mode, self._passes, self._meter
        )
        events = (self._updates.records, self._operations.zero_grads, self._functions.calls)
        self._retention = Retention(journal, values, self._passes.records, events)
        self._retention.drop_earlier_cells()

    def _on_pass(self, frame: FrameType, look_around: bool) -> None:
        if look_around:  # a model that lives in a function's variables has no name by the end of the cell
            frames = self._places.user_frames(frame)[::-1]
            self._variable_names.take([*(each.f_globals for each in frames[:1]), *map(locals_of, frames)])
        if self._schedule.trace_all:
            self._retention.thin()

    def _on_long_step(self) -> None:
        if self._schedule.trace_all:
            self._retention.thin()
        else:
            self._journal.gap(f"Tracing stopped after {STEP_LIMIT:,} operations in one step; `--trace all` goes on.")
            self._schedule.give_up()
            self._mode.follow(False)

    def _thinning(self) -> list[str]:
        first, steps = self._schedule.first_untraced, self._schedule.step
        if first is None or first > steps or first == 1:
            return []
        return [
            f"Steps 1 to {first - 1:,} of {steps:,} were traced in detail; after that, a few steps now and then and "
            "whenever a step looked different. `--trace all` traces every step."
        ]

    def _examine(self, error: BaseException) -> tuple[Failure, list[FrameType]]:
        place, frames = self._places.of_traceback(error.__traceback__)
        failed_op = self._operations.failed
        op = failed_op[1] if failed_op and failed_op[0] == id(error) else None
        backward = self._examine_backward(error, place)
        message = str(error) if len(str(error)) < 5000 else str(error)[:5000] + "…"
        return Failure(type(error).__name__, message, place, op, backward), frames

    def _examine_backward(self, error: BaseException, place: Place) -> BackwardPass | None:
        found = internals.failed_backward(error.__traceback__)
        if found is None:
            return None
        (roots, accumulates, inputs), passes, counter = found, self._passes, self._passes.counter
        live = graphs.walk(roots, self._inventory)
        if passes.failed and passes.failed[0] == id(error):
            record = passes.failed[1]
        else:  # it was not being recorded, or was refused before it reached the engine
            known = [self._values.known(root) for root in roots if isinstance(root, torch.Tensor)]
            in_engine = internals.reached_engine(error.__traceback__)
            record = BackwardPass(
                self._journal.tick(), place, self._schedule.step + (not in_engine), internals.next_seq(),
                counter.previous_seq if in_engine else counter.seq, counter.repeats,
                self._mode.whole and None not in known, accumulates,
                roots=tuple(op for op in known if op is not None), shape=shape_of(roots), graph=live.graph,
                reached=frozenset(live.leaves), asked=asked_about(inputs, live, self._values), failed=True,
            )  # fmt: skip
            passes.records.append(record)
        record.saved = graphs.saved_by(live.nodes, self._storages, record.traced and not self._places.saw_checkpoint)
        for name, node in zip(live.graph.names, live.nodes, strict=False):
            if site := definition_of(getattr(internals.custom_function(node), "backward", None)):
                self._backwards[name] = site
                self._places.files.add(site.file)
        return record

    def _measure_what_is_left(self, scopes: list[Scope], everything: bool) -> dict[int, float]:
        inventory = self._inventory
        tensors = self._variable_names.take(scopes, everything) | inventory.living_leaves()
        inventory.note_freed()
        for key, tensor in tensors.items():
            leaf = inventory.leaves[key]
            leaf.trainable = tensor.requires_grad
            made = self._values.ops.get(self._values.known(tensor) or 0)
            if made and not leaf.made and not leaf.is_parameter and made.name != "input":
                leaf.made = made.place
        final: dict[int, float] = {}
        self._meter.norms(
            {key: each.grad for key, each in tensors.items() if each.is_leaf and each.grad is not None}, final
        )
        describe_gradients(self._meter, tensors, inventory.leaves, BackwardPass(0, Place(), 0, 0))
        self._meter.flush()
        return final


def _weakly(method: Callable[..., None]) -> Callable[..., None]:
    """A cycle would leave the whole log in memory until the next full garbage collection."""
    reference = weakref.WeakMethod(method)
    return lambda *args: (bound := reference()) and bound(*args)
