"""Observes backward passes: every one cheaply, and in full those that the schedule picks."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture import graphs, internals, measure
from gradwidget.capture.inventory import Inventory
from gradwidget.capture.journal import Journal
from gradwidget.capture.losses import Losses
from gradwidget.capture.measure import Meter
from gradwidget.capture.mode import Mode
from gradwidget.capture.operations import Operations
from gradwidget.capture.patches import Patches, hide_our_frames
from gradwidget.capture.places import Places
from gradwidget.capture.probes import MOST_HOOKED, Probes, describe_gradients
from gradwidget.capture.schedule import ENTRIES_PER_UNIT, Schedule
from gradwidget.capture.storages import Storages
from gradwidget.capture.values import Values
from gradwidget.trace import Asked, Pass, Shape

EXTRA_PROBES = 16  # for gradients that newly turn zero


class Running:
    """A pass that is being recorded."""

    def __init__(self, record: Pass, walked: graphs.Walked, probes: Probes | None, probed: bool) -> None:
        self.record, self.walked, self.probes, self.probed = record, walked, probes, probed
        self.leaves = dict(walked.leaves)


class Passes:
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
        self.records: list[Pass] = []
        self.losses = Losses()
        self.count = 0
        self.probed_step = 0
        self.last_optimizer: Callable[[], Any] = lambda: None
        self.failed: tuple[int, Pass] | None = None  # id of the latest exception, and the pass that raised it
        self.last_seq = self.previous_seq = 0
        self.repeats = False
        self._last_line = 0
        self._lines_in_step: set[int] = set()
        self._accumulated = False
        self._visits: Counter[int] = Counter()
        self._zeros: set[frozenset[int]] = {frozenset()}
        self._probe_next: set[int] = set()
        self._running: Running | None = None

    def install(self, patches: Patches) -> None:
        if internals.HAS_ENGINE:
            patches.wrap(Tensor, "backward", self._around_method)
            patches.wrap(torch.autograd, internals.ENGINE, self._around_engine)

    def _around_method(self, original: Any) -> Any:
        """Out here the mode can leave the stack, which keeps torch's dispatch out of the user's traceback."""
        journal, mode, schedule = self._journal, self._mode, self._schedule

        def backward(*args: Any, **kwargs: Any) -> Any:
            ours = journal.open and journal.on_own_thread()
            try:
                if ours:
                    mode.pause()
                return original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise
            finally:
                if ours and journal.open:
                    mode.resume(schedule.detailed)

        return backward

    def _around_engine(self, original: Any) -> Any:
        journal = self._journal

        def run_backward(roots: Any, *args: Any, **kwargs: Any) -> Any:
            running = None
            try:
                if journal.open:
                    try:
                        with internals.unobserved():
                            running = self._begin(roots, args, kwargs, sys._getframe(1))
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

    def _begin(self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType) -> Running | None:
        if internals.in_backward():
            self._join(roots)
            return None
        if internals.in_transform():
            if not self._mode.saw_compiled_code:
                self._journal.gap("Gradients taken inside `torch.func` or a dispatch mode were not measured.")
            return None
        schedule, accumulates = self._schedule, kwargs.get("accumulate_grad", True)
        line, seq = self._places.line_key(frame), internals.next_seq()
        first_in_step = self._count_step(line, accumulates)
        self.count += 1
        self.previous_seq, self.last_seq = self.last_seq, seq
        self.repeats, self._last_line = line == self._last_line, line

        was_detailed, loss = schedule.detailed, self._read_loss(roots, accumulates, first_in_step)
        if loss is not None and self.losses.add(schedule.step, loss, first_in_step):
            schedule.open_window()
        optimizer = self.last_optimizer()
        stale = optimizer is not None and optimizer.param_groups[0]["params"][0].grad is not None
        schedule.is_surprise((line, seq - self.previous_seq, stale))
        if not schedule.detailed:
            return None
        self._visits[line] += 1
        visit = self._visits[line]
        spoiled = loss is not None and not math.isfinite(loss) and self.losses.first_bad == (schedule.step, loss)
        probed = visit < 4 or not visit & (visit - 1) or not was_detailed or spoiled or line in self._probe_next
        self._probe_next.discard(line)
        self._on_pass(frame, visit == 1 or not self.count & (self.count - 1) or not was_detailed)
        return self._record(roots, args, kwargs, frame, loss, probed)

    def _count_step(self, line: int, accumulates: bool) -> bool:
        """A step ends when a backward line comes round again. `autograd.grad` counts only where nothing else does."""
        if self._accumulated and not accumulates:
            return False
        if accumulates and not self._accumulated:
            self._accumulated, self._lines_in_step = True, {line}
            self._schedule.step = 0
            for record in self.records:
                record.step = 1
        if line in self._lines_in_step or not self._lines_in_step:
            self._lines_in_step = {line}
            self._schedule.begin_step()
            return True
        self._lines_in_step.add(line)
        return False

    def _read_loss(self, roots: Any, accumulates: bool, first_in_step: bool) -> float | None:
        root = roots[0] if roots else None
        if not accumulates or not isinstance(root, Tensor) or root.numel() != 1:
            return None
        if type(root) is Tensor and measure.is_at_hand(root) and root.is_floating_point():
            return float(root.item())
        if (dense := measure.plain(root)) is not None:
            step = self._schedule.step
            self._meter.fetch(dense.clone(), lambda values: self.losses.add(step, values[0], first_in_step))
        return None

    def _record(
        self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType, loss: Any, probed: bool
    ) -> Running:
        accumulates, retains, creates_graph, inputs = internals.engine_arguments(args, kwargs)
        own_thread, place = self._journal.on_own_thread(), self._places.here(frame)
        if not own_thread:
            self._journal.gap("Backward ran in another thread, whose operations were not traced.")
        logged = own_thread and self._mode.recording
        tensors = [root for root in roots if isinstance(root, Tensor)]
        root_ops = tuple(self._values.of(root, place).id for root in tensors) if logged else ()
        walked = graphs.walk(roots, self._inventory)
        record = Pass(
            self._journal.tick(), place, self._schedule.step, self.last_seq, self.previous_seq, self.repeats,
            logged and self._mode.whole, accumulates, retains, creates_graph, own_thread, root_ops, shape_of(roots),
            loss, walked.shot, frozenset(walked.leaves), asked_about(inputs, walked, self._values),
        )  # fmt: skip
        is_pending = loss is None and accumulates and tensors and tensors[0].numel() == 1
        if is_pending and (dense := measure.plain(tensors[0])) is not None:
            self._meter.fetch(dense.clone(), lambda values: setattr(record, "loss", values[0]))
        if self.records and self.records[-1].reached == record.reached:
            record.reached = self.records[-1].reached
        self.records.append(record)
        self._operations.begin_pass()
        if accumulates:
            self._meter.norms(self._gradients(walked.leaves), record.before)
        if probed or self._values.unversioned_write > self.previous_id:
            record.saved = graphs.saved_by(walked.nodes[:MOST_HOOKED], self._storages)
        # Library code may run the engine on batched stand-ins, which cannot be measured.
        batched = not accumulates and frame.f_code.co_name != "grad"
        probes = None if batched else Probes(self._journal, self._meter, record, walked, probed)
        self._schedule.spent += len(walked.nodes) / 4 + (probes.cost if probes else 0)
        self._running = running = Running(record, walked, probes, probed)
        return running

    @property
    def previous_id(self) -> int:
        return self.records[-2].id if len(self.records) > 1 else 0

    def _join(self, roots: Any) -> None:
        """A pass inside another, as in reentrant checkpointing, reaches leaves for the outer one."""
        if self._running is not None and not internals.in_transform():
            self._running.leaves |= graphs.walk(roots, self._inventory).leaves
            self._running.record.reached = frozenset(self._running.leaves)

    def _end(self, running: Running, result: Any, error: BaseException | None) -> None:
        self._running, record = None, running.record
        try:
            if running.probes:
                running.probes.remove()
            with internals.unobserved():
                if error is not None:
                    record.failed, self.failed = True, (id(error), record)
                elif record.accumulates:
                    self._measure_gradients(running)
                elif running.probes:
                    self._log_results(record, result)
            self._schedule.end_pass()
            if record.own_thread:
                self._mode.whole = self._schedule.detailed
                self._mode.follow(self._schedule.detailed)
        except Exception as fault:
            self._journal.fault("a backward pass", fault)
        finally:
            running.leaves.clear()
            running.walked.leaves.clear()
            running.walked.nodes.clear()

    def _measure_gradients(self, running: Running) -> None:
        record, gradients = running.record, self._gradients(running.leaves)
        self._meter.norms(gradients, record.norms)
        entries = sum(math.prod(self._inventory.leaves[key].shape) for key in gradients)
        self._schedule.spent += len(gradients) / 4 + entries / ENTRIES_PER_UNIT
        zeros = frozenset(key for key, norm in record.norms.items() if norm == 0)
        if running.probed:
            holders = {key: self._inventory.gradient_holder(key, tensor) for key, tensor in running.leaves.items()}
            describe_gradients(self._meter, holders, self._inventory.leaves, record)
            self._schedule.spent += 4 * len(holders)
            self.probed_step = record.step
        elif zeros not in self._zeros and len(self._zeros) < EXTRA_PROBES:
            self._probe_next.add(self._last_line)
        if len(self._zeros) < EXTRA_PROBES:
            self._zeros.add(zeros)

    def _log_results(self, record: Pass, results: Any) -> None:
        gradients = {slot: each for slot, each in enumerate(results or ()) if each is not None}
        norms: dict[int, float] = {}
        self._meter.norms(gradients, norms)
        self._meter.afterwards(partial(record.returned.extend, norms.values()))
        if record.roots:
            seqs = (record.seq, internals.next_seq())
            for gradient in gradients.values():
                op = self._values.add("gradient", record.place, record.roots, gradient, seqs)
                self._values.check(op, gradient, ())

    def _gradients(self, leaves: dict[int, Tensor]) -> dict[int, Tensor]:
        gradients = ((key, self._inventory.gradient_holder(key, tensor).grad) for key, tensor in leaves.items())
        return {key: gradient for key, gradient in gradients if gradient is not None}


def shape_of(roots: Any) -> Shape:
    shapes = [tuple(root.shape) for root in roots if isinstance(root, Tensor) and not root.is_nested]
    return max(shapes, key=math.prod, default=())


def asked_about(inputs: tuple[Any, ...], walked: graphs.Walked, values: Values) -> tuple[Asked, ...]:
    return tuple(
        Asked(values.known(each) if isinstance(each, Tensor) else None, graphs.contains(walked, each))
        for each in inputs[:256]
    )
