"""Observes backward passes, and records in full those that the schedule picks."""

from __future__ import annotations

import itertools
import math
import sys
import traceback
from collections import Counter
from operator import not_
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.hooks.grad_scaler import ScalerHooks
from gradwidget.capture.hooks.node_hooks import MOST_HOOKED, NodeHooks, describe_gradients
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.hooks.tracing import State, Tracing
from gradwidget.capture.learning import settings, weights
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.schedule import ENTRIES_PER_UNIT, WINDOW
from gradwidget.capture.state import CellState, identity
from gradwidget.capture.step_limit import StepLimit
from gradwidget.capture.tensors import graphs, measure
from gradwidget.capture.tensors.values import Values
from gradwidget.collector import collector_paused
from gradwidget.data.trace import Asked, BackwardGraph, BackwardPass, Shape

_TASK = "observe a backward pass"
EXTRA_PROBES = 16  # for gradients that newly turn zero


class Running:
    """A pass that is being recorded."""

    def __init__(self, record: BackwardPass, live: graphs.LiveGraph, hooks: NodeHooks | None, probed: bool) -> None:
        self.record, self.live, self.hooks, self.probed = record, live, hooks, probed
        self.leaves = dict(live.leaves)


class BackwardHooks:
    """One cell's backward passes."""

    def __init__(self, cell: CellState, tracing: Tracing, limit: StepLimit | None, scalers: ScalerHooks) -> None:
        self._cell, self._tracing, self._schedule = cell, tracing, cell.schedule
        self._scalers, self._limit = scalers, limit
        self._accumulated = False
        self._visits: Counter[int] = Counter()
        self._zeros: set[frozenset[int]] = {frozenset()}
        self._reached: set[int] = set()
        self._probe_next: set[int] = set()
        self._running: Running | None = None

    def install(self, patches: Patches) -> None:
        self._scalers.install(patches)
        if internals.HAS_ENGINE:
            patches.wrap(torch.autograd, internals.ENGINE, self._around_engine)

    def _around_engine(self, original: Any) -> Any:
        cell, limit, is_routine = self._cell, self._limit, self._cell.counter.is_routine
        counter, schedule, sampler = cell.counter, cell.schedule, cell.sampler

        def run_backward(roots: Any, *args: Any, **kwargs: Any) -> Any:
            running, scale = None, counter.scale
            try:
                if cell.open:
                    try:
                        if limit:
                            limit.before_backward()
                        if cell.has_foreign_nodes:
                            self._adopt_threaded(roots)
                        if not is_routine(roots):
                            with internals.unobserved():
                                running = self._begin(roots, args, kwargs)
                    except Exception as error:
                        cell.gaps.fault(_TASK, error)
                result = original(roots, *args, **kwargs)
                if len(args) > 2 and args[2] and cell.open:  # `create_graph`
                    self._adopt_made_in_backward(roots, args[0], result)
                if schedule.iteration >= sampler.due and cell.open and kwargs.get("accumulate_grad", True):
                    with cell.gaps.guard(_TASK), internals.unobserved():
                        sampler.after_pass(roots, scale, self._running is not None)
                if running is not None:
                    self._end(running, result, None)
                return result
            except BaseException as error:
                if running is not None and self._running is running:
                    self._end(running, None, error)
                hide_our_frames(error)
                raise

        return run_backward

    def _adopt_threaded(self, roots: Any) -> None:
        """Which of the nodes came from those threads cannot be told, so none keeps its tie to a line."""
        cell = self._cell
        if cell.on_own_thread() and not internals.in_backward() and not internals.in_transform():
            cell.has_foreign_nodes, cell.saw_threads = False, True
            with internals.unobserved():
                graphs.number_new_nodes(roots, (), cell.inventory)

    def _adopt_made_in_backward(self, roots: Any, given: Any, results: Any) -> None:
        cell = self._cell
        if sequence.upcoming() == cell.counter.seq and not internals.in_backward() and not internals.in_transform():
            with cell.gaps.guard(_TASK), internals.unobserved():
                graphs.number_new_nodes(results or (), (*roots, *given), cell.inventory)

    def _begin(self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Running | None:
        if internals.in_backward() or internals.in_transform():
            self._join(roots)
            return None
        schedule, counter = self._schedule, self._cell.counter
        was_detailed, loss = schedule.detailed, counter.count_backward(roots, kwargs.get("accumulate_grad", True))
        self._cell.batches.backward(roots, counter.line)
        if not self._cell.are_settings_read and schedule.detailed:
            self._cell.are_settings_read = True
            settings.read(self._cell, [frame for frame, _ in traceback.walk_stack(sys._getframe())])
        if counter.count == 1 and self._cell.batches.found:
            weights = sum(math.prod(leaf.shape) for leaf in self._cell.inventory.leaves.values())
            schedule.weigh(weights * self._cell.batches.found[-1].rows)
        if not schedule.detailed:
            if self._tracing.on_stack or schedule.listens:
                self._tracing.follow_schedule()
            return None
        if counter.accumulated and not self._accumulated:
            self._accumulated = True
            for record in self._cell.passes:  # the calls of `autograd.grad` so far were all part of the first iteration
                record.iteration = 1
        self._visits[counter.line] += 1
        visit, frame = self._visits[counter.line], sys._getframe(2)
        first_bad = counter.losses.first_bad is not None and counter.losses.first_bad[0] == schedule.iteration
        probed = (
            visit < 4 or _is_power_of_two(visit) or not was_detailed or first_bad or counter.line in self._probe_next
        )
        self._probe_next.discard(counter.line)
        if visit == 1 or (counter.count > 2 and _is_power_of_two(counter.count)) or not was_detailed:
            # A model that lives in a function's variables has no name by the end of the cell.
            frames = self._cell.places.user_frames(frame)[::-1]
            self._cell.variable_names.take([*(each.f_globals for each in frames[:1]), *map(locals_of, frames)])
        if schedule.trace_all:
            self._cell.retention.thin()
        running = self._record(roots, args, kwargs, frame, loss, probed)
        if probed and not running.record.traced and not math.isfinite(loss or 0):
            running.record.finite, running.record.non_finite_inputs = graphs.saved_tensors_finite(
                running.live.nodes[:MOST_HOOKED]
            )
        return running

    @collector_paused()
    def _record(
        self, roots: Any, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType, loss: Any, probed: bool
    ) -> Running:
        cell = self._cell
        accumulates, retains, creates_graph, inputs = internals.engine_arguments(args, kwargs)
        own_thread, place = cell.on_own_thread(), cell.places.here(frame)
        if not own_thread:
            cell.gaps.add("Backward ran in another thread, whose operations were not traced.")
        logged = own_thread and self._tracing.state is State.ON
        tensors = [root for root in roots if isinstance(root, Tensor)]
        root_ops = tuple([cell.values.of(root, place).id for root in tensors]) if logged else ()
        live, counter = graphs.walk(roots, cell.inventory), cell.counter
        if len(live.nodes) > MOST_HOOKED and self._visits[counter.line] in (2, 3):
            probed = False  # too dear to repeat so soon
        record = BackwardPass(
            cell.tick(), place, cell.schedule.iteration, counter.seq, counter.previous_seq, counter.repeats,
            logged and cell.schedule.unbroken, accumulates, retains, creates_graph, own_thread, root_ops,
            shape_of(roots), loss, live.graph, frozenset(live.leaves),
            inputs and asked_about(inputs, live, cell.values), line=counter.line,
        )  # fmt: skip
        if cell.passes and _have_one_shape(last := cell.passes[-1], record):
            # Most steps are alike. Sharing saves their memory, and the garbage collector's time.
            record.graph = BackwardGraph(last.graph.names, record.graph.seqs, last.graph.edges, last.graph.leaves)
            record.reached = last.reached if last.reached == record.reached else record.reached
        cell.passes.append(record)
        self._scalers.note_scale(record)
        cell.keeper.end_step(record, roots[0])
        if accumulates and (uncleared := self._gradients(live.leaves)):
            record.before = measure.norms(uncleared)
        has_unchecked_write = cell.values.write_through_data > (cell.passes[-2].id if len(cell.passes) > 1 else 0)
        if probed or has_unchecked_write:
            may_unpack = record.traced and not cell.shared.code.has_checkpoint
            needs_regions = cell.values.write_through_data > 0  # an earlier write may lie in this graph too
            record.saved = graphs.saved_by(live.nodes[:MOST_HOOKED], cell.storages, may_unpack, needs_regions)
        # Library code may run the engine on batched stand-ins, which cannot be measured.
        batched = not accumulates and frame.f_code.co_name != "grad"
        hooks = None if batched else NodeHooks(cell, record, live, probed)
        self._schedule.operations += self._schedule.since_pass + len(live.nodes)
        self._schedule.since_pass = 0
        self._schedule.spent += len(live.nodes) / 4 + (hooks.cost if hooks else 0)
        self._running = running = Running(record, live, hooks, probed)
        return running

    def _join(self, roots: Any) -> None:
        """A pass inside another, as in reentrant checkpointing, reaches leaves for the outer one."""
        if internals.in_cuda_graph():
            self._cell.gaps.add("The steps that a CUDA graph captures and replays were not observed.")
        elif internals.in_transform():
            if not self._cell.saw_compiled_code and not internals.in_backward():
                self._cell.gaps.add("Gradients taken inside `torch.func` or a dispatch mode were not measured.")
        elif self._running is not None:
            self._running.leaves |= graphs.walk(roots, self._cell.inventory).leaves
            self._running.record.reached = frozenset(self._running.leaves)

    def _end(self, running: Running, result: Any, error: BaseException | None) -> None:
        self._running, record = None, running.record
        try:
            if running.hooks:
                running.hooks.remove()
            with internals.unobserved():
                if error is not None:
                    record.failed, self._cell.failed_pass = True, (identity(error), record)
                elif record.accumulates:
                    self._measure_gradients(running)
                elif running.hooks:
                    self._log_results(record, result)
            self._schedule.end_pass(self._is_in_order(record))
            if record.own_thread:
                self._schedule.unbroken = self._schedule.detailed
                self._tracing.follow_schedule()
        except Exception as fault:
            self._cell.gaps.fault(_TASK, fault)
        finally:
            running.leaves.clear()
            running.live.leaves.clear()
            running.live.nodes.clear()

    def _is_in_order(self, record: BackwardPass) -> bool:
        """Whether updates have been seen, and no gradient is missing, zero or spoiled."""
        cell, norms = self._cell, record.norms.values()
        self._reached |= record.reached
        if record.failed or not all(norms) or not math.isfinite(sum(norms)):
            return False
        if not cell.inventory.optimizers:
            return True
        missing = (key for each in cell.optimizer_steps[-8:] for key in each.held - self._reached)
        return cell.counter.steps >= WINDOW and not any(cell.inventory.leaves[key].trainable for key in missing)

    @collector_paused()
    def _measure_gradients(self, running: Running) -> None:
        record, gradients = running.record, self._gradients(running.leaves)
        record.norms = measure.norms(gradients)
        entries = sum(map(Tensor.numel, gradients.values()))
        self._schedule.spent += len(gradients) / 4 + entries / ENTRIES_PER_UNIT
        zeros = frozenset(itertools.compress(record.norms, map(not_, record.norms.values())))
        if running.probed:
            holders = self._cell.inventory.gradient_holders(running.leaves)
            describe_gradients(self._cell, holders, record)
            weights.sample(holders, record.samples, self._cell.sampled_leaves)
            self._schedule.spent += 4 * len(holders)
            self._cell.probed_iteration = self._cell.sampler.iteration = record.iteration
        elif zeros not in self._zeros and len(self._zeros) < EXTRA_PROBES:
            self._probe_next.add(self._cell.counter.line)
        if len(self._zeros) < EXTRA_PROBES:
            self._zeros.add(zeros)

    def _log_results(self, record: BackwardPass, results: Any) -> None:
        gradients = {slot: each for slot, each in enumerate(results or ()) if each is not None}
        record.returned = tuple(measure.norms(gradients).values())
        if record.roots:
            seqs = (record.seq, sequence.upcoming())
            for gradient in gradients.values():
                op = self._cell.values.add("gradient", record.place, record.roots, gradient, seqs)
                self._cell.values.finiteness.check(op, gradient)

    def _gradients(self, leaves: dict[int, Tensor]) -> dict[int, Tensor]:
        holders = self._cell.inventory.gradient_holders(leaves)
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
    ops = (values.known(each) if isinstance(each, Tensor) else None for each in inputs[:256])
    return tuple(Asked(op, graphs.contains(live, each)) for op, each in zip(ops, inputs, strict=False))
