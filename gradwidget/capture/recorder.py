"""Switches observation on and off around a cell, and hands over the Trace."""

import copy
import platform
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, TypeVar

import torch

from gradwidget.capture import cell_end, internals
from gradwidget.capture.data.loaders import LoaderHooks
from gradwidget.capture.hooks import phases, threads
from gradwidget.capture.hooks.backward import BackwardHooks
from gradwidget.capture.hooks.grad_mode import GradModeHooks
from gradwidget.capture.hooks.grad_scaler import ScalerHooks
from gradwidget.capture.hooks.mode import Mode
from gradwidget.capture.hooks.operations import Operations
from gradwidget.capture.hooks.optimizers import OptimizerHooks
from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.hooks.tracing import Tracing
from gradwidget.capture.keeping.function_inputs import FunctionInputs
from gradwidget.capture.learning import eval_calls, schedulers, settings
from gradwidget.capture.learning.checkpoints import Checkpoints
from gradwidget.capture.names import bindings, constructions
from gradwidget.capture.names.places import locals_of
from gradwidget.capture.state import CellState, SharedState
from gradwidget.capture.step_limit import StepLimit
from gradwidget.capture.tensors.measure import DEFERRING
from gradwidget.data.gaps import Gap
from gradwidget.data.options import Options
from gradwidget.data.trace import Failure, Leaf, Source, Trace

Record = TypeVar("Record")


class Recorder:
    """Records one cell. With the `shared` state of earlier cells, its trace also holds their operations."""

    def __init__(
        self, read_sources: Callable[[Iterable[str]], dict[str, Source]], options: Options, shared: SharedState | None
    ) -> None:
        self._read_sources, self._cell = read_sources, CellState(shared or SharedState(), options)
        self.keeper, self.function_inputs = self._cell.keeper, FunctionInputs() if options.numeric else None
        self._collections: dict[str, str] = {}
        self._undos: list[Callable[[], None]] = []

    @property
    def has_stopped_the_code(self) -> bool:
        return self._cell.stop is not None

    def start(self, caller: FrameType | None) -> None:
        cell, patches = self._cell, Patches()
        cell.places.stop_at(caller)
        cell.watched = cell.open = True
        with cell.gaps.guard("start observing"):
            limit = StepLimit(cell, cell.options.steps) if cell.options.steps else None
            operations = Operations(cell, self.function_inputs)
            tracing = Tracing(cell, operations.zero_grad)
            grad_mode = GradModeHooks(cell, tracing)
            optimizers = OptimizerHooks(cell, tracing, grad_mode, limit)
            self._undos = [
                cell.batches.end_cell,
                cell.curves.read_weights,
                cell.places.release,
                patches.undo,
                optimizers.remove,
                tracing.remove,
            ]
            self._undos += [limit.release] if limit else []
            scalers = ScalerHooks(cell, limit, optimizers.record_refused)
            for hooks in (grad_mode, BackwardHooks(cell, tracing, limit, scalers), optimizers):
                hooks.install(patches)
            phases.install(cell, tracing, patches)
            eval_calls.install(cell, patches)
            constructions.install(cell, patches)
            LoaderHooks(cell, tracing).install(patches)
            schedulers.install(cell, patches)
            Checkpoints(cell).install(patches)
            threads.install(cell, patches)
            tracing.install(Mode(cell, tracing, operations))

    def stop(self) -> None:
        """After an interrupt, a second call goes on from where the first was."""
        self._cell.open = False
        while self._undos:
            with self._cell.gaps.guard("stop observing"):
                self._undos[-1]()
            self._undos.pop()

    def finish(self, scopes: list[dict[str, Any]], error: BaseException | None) -> Trace:
        """Read what the cell left behind. On a recorder that never started, this is the view after the fact."""
        cell, failure, final = self._cell, None, {}
        if cell.watched and error is None and not cell.places.any_met and not cell.schedule.iteration:
            # It did nothing with torch, and must not pay for the earlier cells' log.
            gaps = (*cell.gaps, *internals.missing())
            return Trace(subject=cell.options.subject, gaps=gaps, compiled=cell.saw_compiled_code, versions=_versions())
        with cell.gaps.guard("read what the code left behind"), internals.unobserved():
            if error is not None:
                failure, frames = cell_end.examine_error(cell, error)
                scopes = [*scopes, *map(locals_of, reversed(frames))]
            if not cell.counter.count:
                settings.read(cell, [frame for frame, _ in traceback.walk_tb(error.__traceback__ if error else None)])
            cell.shared.code.bindings[""] = bindings.of(scopes[0]) if scopes else {}
            self._collections = bindings.collections_in(scopes)
            final = cell_end.measure_gradients(cell, scopes)
        return self.snapshot(failure, final)

    def progress(self) -> tuple[int, float | None, dict[int, float], int]:
        """The step, its loss, the latest gradient norms, and a number that changes when the trace does."""
        counter, passes = self._cell.counter, self._cell.passes
        last = next((record for record in passes[:-4:-1] if record.norms), None)
        norms = {key: norm / (last.scale or 1) for key, norm in last.norms.items()} if last else {}
        latest = counter.losses.latest
        return counter.steps or self._cell.schedule.iteration, latest[1] if latest else None, norms, len(passes)

    def snapshot(self, failure: Failure | None = None, final: dict[int, float] | None = None) -> Trace:
        """The trace so far. It touches no tensor, so any thread may ask."""
        cell, shared = self._cell, self._cell.shared
        inventory, values, counter = cell.inventory, cell.values, cell.counter
        return Trace(
            since=cell.since,
            first_seq=cell.first_seq,
            subject=cell.options.subject,
            stop=cell.stop,
            watched=cell.watched,
            backward_calls=cell.counter.count,
            passes=tuple(record for record in list(cell.passes) if record.norms or not cell.open),
            ops=dict(values.ops),
            non_finite=dict(values.finiteness.non_finite),
            statistics=dict(values.statistics),
            scalars=dict(values.finiteness.scalars),
            optimizer_steps=tuple(cell.optimizer_steps),
            zero_grads=tuple(cell.zero_grads),
            eval_calls=tuple(cell.eval_calls),
            switches=tuple(shared.grad_mode_changes),
            still_off=shared.grad_mode_off,
            untraced_starts=tuple(values.untraced_starts),
            calls=tuple(shared.function_calls),
            backwards=cell.custom_backwards,
            refused=cell.refused,
            used_leaves=frozenset(cell.used_leaves),
            called_modules=frozenset(cell.called_modules),
            leaves=self._as_of_now(inventory.leaves),
            modules=self._as_of_now(inventory.modules),
            optimizers=self._as_of_now(inventory.optimizers),
            variables=tuple(cell.variable_names.variables.values()),
            containers=tuple(cell.variable_names.containers.values()),
            final=final or {},
            final_samples=cell.final_samples,
            iterations=cell.schedule.iteration,
            last_step=(counter.iteration_of_step, counter.steps),
            first_untraced=cell.schedule.first_untraced,
            unusual_iterations=tuple(cell.schedule.unusual_iterations),
            losses=counter.losses.series(),
            first_bad_loss=counter.losses.first_bad[0] if counter.losses.first_bad else None,
            curves=cell.curves.snapshot(),
            batches=tuple(cell.batches.found),
            earlier_batches=cell.batches.earlier(),
            loaders=dict(cell.batches.loaders),
            settings=tuple(cell.settings),
            schedulers=tuple(cell.schedules),
            loads=tuple(cell.loads),
            stale_checkpoints=tuple(cell.stale_checkpoints),
            gradient_samples=tuple(cell.sampler.samples),
            sampled_steps=dict(cell.sampler.steps),
            details=dict(cell.sampler.details),
            raised=dict(cell.raised),
            failure=failure,
            sources=self._read_sources(list(shared.code.files)),
            bindings=dict(shared.code.bindings),
            collections=self._collections,
            gaps=(*cell.gaps, *internals.missing(), *_unreadable(inventory.leaves.values())),
            compiled=cell.saw_compiled_code,
            hides_indexing=not internals.SHOWS_INDEXING,
            threaded=cell.saw_threads,
            versions=_versions(),
        )

    def _as_of_now(self, records: dict[int, Record]) -> dict[int, Record]:
        """They change while the cell runs."""
        return {key: copy.copy(each) if self._cell.open else each for key, each in list(records.items())}


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), "torch": str(torch.__version__)}


def _unreadable(leaves: Iterable[Leaf]) -> list[Gap]:
    kinds = sorted({leaf.device.partition(":")[0] for leaf in list(leaves)} & {*DEFERRING})
    return [
        Gap("unsupported", f"No values were read on the `{kind}` device, where each read compiles.") for kind in kinds
    ]
