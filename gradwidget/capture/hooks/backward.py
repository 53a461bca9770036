"""Observes backward passes, and records in full those that the schedule picks."""

from __future__ import annotations

import itertools
import math
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from operator import not_
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.hooks.mode import Mode
from gradwidget.capture.hooks.node_hooks import MOST_HOOKED, NodeHooks, describe_gradients
from gradwidget.capture.hooks.operations import Operations
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.journal import Journal
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import Places
from gradwidget.capture.schedule import ENTRIES_PER_UNIT, Schedule
from gradwidget.capture.step_counter import StepCounter
from gradwidget.capture.tensors import graphs
from gradwidget.capture.tensors.measure import Meter
from gradwidget.capture.tensors.storages import Storages
from gradwidget.capture.tensors.values import Values
from gradwidget.data.trace import Asked, BackwardGraph, BackwardPass, Shape

EXTRA_PROBES = 16  # for gradients that newly turn zero


class Running:
    """A pass that is being recorded."""

    def __init__(self, record: BackwardPass, live: graphs.LiveGraph, hooks: NodeHooks | None, probed: bool) -> None:
        self.record, self.live, self.hooks, self.probed = record, live, hooks, probed
        self.leaves = dict(live.leaves)


class BackwardHooks:
    """One cell's backward passes."""

    def __init__(
        self,
        journal: Journal,
        schedule: Schedule,
        places: Places,
        storages: Storages,
        inventory: Inventory,
        values: Values,
        operations: Operations,
        mode: Mode,
        meter: Meter,
        on_pass: Callable[[FrameType, bool], None],
    ) -> None:
        self._journal, self._schedule, self._places, self._storages = journal, schedule, places, storages
        self._inventory, self._values, self._operations = inventory, values, operations
        self._mode, self._meter, self._on_pass = mode, meter, on_pass
        self.records: list[BackwardPass] = []
        self.counter = StepCounter(schedule, places, meter)
        self.probed_step = 0
        self.failed: tuple[int, BackwardPass] | None = None  # id of the latest exception, and the pass that raised it
        self._accumulated = False
        self._visits: Counter[int] = Counter()
        self._zeros: set[frozenset[int]] = {frozenset()}
        self._probe_next: set[int] = set()
        self._running: Running | None = None

    def install(self, patches: Patches) -> None:
        if internals.HAS_ENGINE:
            patches.wrap(torch.autograd, internals.ENGINE, self._around_engine)

    def _around_engine(self, original: Any) -> Any:
        journal, is_routine = self._journal, self.counter.is_routine

        def run_backward(roots: Any, *args: Any, **kwargs: Any) -> Any:
            running = None
            try:
                if journal.open:
                    try:
                        if not is_routine(roots):
                            with internals.unobserved():
                                running = self._begin(roots, args, kwargs)
                    except Exception as error:
                        journal.fault("a backward pass", error)
                result = original(roots, *args, **kwargs)
                if running is not None:
                    self._end(running, result, None)
                return result
            except BaseException as error:
                if running is not None and self._running is running:
                    self._end(running, None, error)
                hide_our_frames(error)
                raise

        return run_backward

    def _begin(self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Running | None:
        if internals.in_backward() or internals.in_transform():
            self._join(roots)
            return None
        schedule, counter = self._schedule, self.counter
        was_detailed, loss = schedule.detailed, counter.count_backward(roots, kwargs.get("accumulate_grad", True))
        if not schedule.detailed:
            return None
        if counter.accumulated and not self._accumulated:
            self._accumulated = True
            for record in self.records:  # the calls of `autograd.grad` so far were all part of step 1
                record.step = 1
        self._visits[counter.line] += 1
        visit, frame = self._visits[counter.line], sys._getframe(2)
        first_bad = counter.losses.first_bad is not None and counter.losses.first_bad[0] == schedule.step
        probed = (
            visit < 4 or _is_power_of_two(visit) or not was_detailed or first_bad or counter.line in self._probe_next
        )
        self._probe_next.discard(counter.line)
        self._on_pass(frame, visit == 1 or (counter.count > 2 and _is_power_of_two(counter.count)) or not was_detailed)
        running = self._record(roots, args, kwargs, frame, loss, probed)
        if probed and not running.record.traced and not math.isfinite(loss or 0):
            running.record.finite, running.record.non_finite_inputs = graphs.saved_tensors_finite(
                running.live.nodes[:MOST_HOOKED]
            )
        return running

    def _record(
        self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType, loss: Any, probed: bool
    ) -> Running:
        accumulates, retains, creates_graph, inputs = internals.engine_arguments(args, kwargs)
        own_thread, place = self._journal.on_own_thread(), self._places.here(frame)
        if not own_thread:
            self._journal.gap("Backward ran in another thread, whose operations were not traced.")
        logged = own_thread and self._mode.recording
        tensors = [root for root in roots if isinstance(root, Tensor)]
        root_ops = tuple([self._values.of(root, place).id for root in tensors]) if logged else ()
        live, counter = graphs.walk(roots, self._inventory), self.counter
        if len(live.nodes) > MOST_HOOKED and self._visits[counter.line] in (2, 3):
            probed = False  # too dear to repeat so soon
        record = BackwardPass(
            self._journal.tick(), place, self._schedule.step, counter.seq, counter.previous_seq, counter.repeats,
            logged and self._mode.whole, accumulates, retains, creates_graph, own_thread, root_ops, shape_of(roots),
            loss, live.graph, frozenset(live.leaves), inputs and asked_about(inputs, live, self._values),
        )  # fmt: skip
        if loss is None and accumulates and tensors:
            self._meter.fetch_number(tensors[0], partial(setattr, record, "loss"))
        if self.records and _have_one_shape(last := self.records[-1], record):
            # Most steps are alike. Sharing saves their memory, and the garbage collector's time.
            record.graph = BackwardGraph(last.graph.names, record.graph.seqs, last.graph.edges, last.graph.leaves)
            record.reached = last.reached if last.reached == record.reached else record.reached
        self.records.append(record)
        self._operations.begin_pass()
        if accumulates and (uncleared := self._gradients(live.leaves)):
            self._meter.norms(uncleared, record.before)
        if probed or self._values.write_through_data > (self.records[-2].id if len(self.records) > 1 else 0):
            may_unpack = record.traced and not self._places.saw_checkpoint
            record.saved = graphs.saved_by(live.nodes[:MOST_HOOKED], self._storages, may_unpack)
        # Library code may run the engine on batched stand-ins, which cannot be measured.
        batched = not accumulates and frame.f_code.co_name != "grad"
        hooks = None if batched else NodeHooks(self._journal, self._meter, record, live, probed)
        self._schedule.operations += len(live.nodes)
        self._schedule.spent += len(live.nodes) / 4 + (hooks.cost if hooks else 0)
        self._running = running = Running(record, live, hooks, probed)
        return running

    def _join(self, roots: Any) -> None:
        """A pass inside another, as in reentrant checkpointing, reaches leaves for the outer one."""
        if internals.in_transform():
            if not self._mode.saw_compiled_code and not internals.in_backward():
                self._journal.gap("Gradients taken inside `torch.func` or a dispatch mode were not measured.")
        elif self._running is not None:
            self._running.leaves |= graphs.walk(roots, self._inventory).leaves
            self._running.record.reached = frozenset(self._running.leaves)

    def _end(self, running: Running, result: Any, error: BaseException | None) -> None:
        self._running, record = None, running.record
        try:
            if running.hooks:
                running.hooks.remove()
            with internals.unobserved():
                if error is not None:
                    record.failed, self.failed = True, (id(error), record)
                elif record.accumulates:
                    self._measure_gradients(running)
                elif running.hooks:
                    self._log_results(record, result)
            self._schedule.end_pass()
            if record.own_thread:
                self._mode.whole = self._schedule.detailed
                self._mode.follow(self._schedule.detailed)
        except Exception as fault:
            self._journal.fault("a backward pass", fault)
        finally:
            running.leaves.clear()
            running.live.leaves.clear()
            running.live.nodes.clear()

    def _measure_gradients(self, running: Running) -> None:
        record, gradients = running.record, self._gradients(running.leaves)
        self._meter.norms(gradients, record.norms)
        entries = sum(map(Tensor.numel, gradients.values()))
        self._schedule.spent += len(gradients) / 4 + entries / ENTRIES_PER_UNIT
        zeros = frozenset(itertools.compress(record.norms, map(not_, record.norms.values())))
        if running.probed:
            holders = self._inventory.gradient_holders(running.leaves)
            describe_gradients(self._meter, holders, self._inventory.leaves, record)
            self._schedule.spent += 4 * len(holders)
            self.probed_step = record.step
        elif zeros not in self._zeros and len(self._zeros) < EXTRA_PROBES:
            self._probe_next.add(self.counter.line)
        if len(self._zeros) < EXTRA_PROBES:
            self._zeros.add(zeros)

    def _log_results(self, record: BackwardPass, results: Any) -> None:
        gradients = {slot: each for slot, each in enumerate(results or ()) if each is not None}
        norms: dict[int, float] = {}
        self._meter.norms(gradients, norms)
        self._meter.afterwards(lambda: setattr(record, "returned", tuple(norms.values())))
        if record.roots:
            seqs = (record.seq, internals.next_seq())
            for gradient in gradients.values():
                op = self._values.add("gradient", record.place, record.roots, gradient, seqs)
                self._values.check(op, gradient, ())

    def _gradients(self, leaves: dict[int, Tensor]) -> dict[int, Tensor]:
        holders = self._inventory.gradient_holders(leaves)
        return {key: gradient for key, tensor in holders.items() if (gradient := tensor.grad) is not None}


def _have_one_shape(first: BackwardPass, second: BackwardPass) -> bool:
    one, other = first.graph, second.graph
    return one.names == other.names and one.edges == other.edges and one.leaves == other.leaves


def _is_power_of_two(number: int) -> bool:
    return not number & (number - 1)


def shape_of(roots: Any) -> Shape:
    shapes = [tuple(root.shape) for root in roots if isinstance(root, Tensor) and not root.is_nested]
    return max(shapes, key=math.prod, default=())


def asked_about(inputs: tuple[Any, ...], live: graphs.LiveGraph, values: Values) -> tuple[Asked, ...]:
    return tuple(
        Asked(values.known(each) if isinstance(each, Tensor) else None, graphs.contains(live, each))
        for each in inputs[:256]
    )
