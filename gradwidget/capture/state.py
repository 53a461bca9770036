"""All that the recorder knows: what lasts from cell to cell, and what is made anew for each."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from gradwidget.capture import sequence
from gradwidget.capture.curves import Curves
from gradwidget.capture.data.batches import Batches, Learned
from gradwidget.capture.keeping.keeper import Keeper
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.names.places import Places, SeenCode
from gradwidget.capture.names.variable_names import VariableNames
from gradwidget.capture.retention import Retention
from gradwidget.capture.sampling import Sampler
from gradwidget.capture.schedule import Schedule
from gradwidget.capture.step_counter import StepCounter
from gradwidget.capture.tensors.storages import Storages
from gradwidget.capture.tensors.values import Values
from gradwidget.data.gaps import Gaps
from gradwidget.data.options import Options
from gradwidget.data.settings import Load, Scheduler, Setting, StaleCheckpoint
from gradwidget.data.trace import (
    BackwardPass,
    EvalCall,
    FunctionCall,
    GradModeChange,
    OptimizerStep,
    Site,
    Stop,
    WeightSample,
    ZeroGrad,
)

_ARGUMENTS = vars(BaseException)["args"].__get__  # past any property of a subclass
_cells: weakref.WeakSet[CellState] = weakref.WeakSet()


class SharedState:
    """Tensors, graphs and grad mode outlive a cell, so under `%gradcheck on` what is known of them does too."""

    def __init__(self) -> None:
        self.tick = itertools.count(1).__next__
        self.storages, self.code = Storages(), SeenCode()
        self.inventory = Inventory(self.tick, self.storages)
        self.values = Values(self.tick, self.storages, self.inventory)
        self.numbers: OrderedDict[int, tuple[float, int]] = OrderedDict()  # floats that left a tensor, by identity
        self.learned: dict[int, Learned] = {}  # by model
        self.function_calls: list[FunctionCall] = []
        self.grad_mode_changes: deque[GradModeChange] = deque(maxlen=16)
        self.grad_mode_off: GradModeChange | None = None


class CellState:
    """One cell's. The hooks refer to it and it refers to none of them, so it is freed as soon as they are."""

    def __init__(self, shared: SharedState, options: Options) -> None:
        self.shared, self.options = shared, options
        self.tick, self.storages = shared.tick, shared.storages
        self.inventory, self.values = shared.inventory, shared.values
        self.since, self.first_seq, self.thread = self.tick(), sequence.upcoming(), threading.get_ident()
        self.open = self.watched = self.saw_compiled_code = False
        self.stop: Stop | None = None
        self.has_foreign_nodes = False  # another thread has built a graph since the last backward pass
        self.saw_threads = False
        self.gaps = Gaps()
        self.used_leaves: set[int] = set()
        self.called_modules: set[int] = set()
        self.inventory.begin_cell(self.used_leaves, self.called_modules, options.libraries)
        self.places = Places(self.inventory, shared.code)
        self.variable_names = VariableNames(self.inventory, self.values.known)
        self.schedule = Schedule(options.trace_all, options.steps is not None)
        self.curves = Curves(self.storages, self.inventory, self.gaps)
        self.counter = StepCounter(self.schedule, self.places, self.curves)
        self.batches = Batches(self.schedule, self.places, self.storages, self.inventory, shared.learned)
        self.sampler = Sampler(self.tick, self.inventory, self.schedule, self.counter)
        self.keeper = Keeper(self.values, self.gaps, options.experiments)
        self.passes: list[BackwardPass] = []
        self.optimizer_steps: list[OptimizerStep] = []
        self.zero_grads: list[ZeroGrad] = []
        self.eval_calls: list[EvalCall] = []
        self.settings: list[Setting] = []
        self.are_settings_read = False  # since the last new optimizer
        self.schedules: list[Scheduler] = []
        self.loads: list[Load] = []
        self.stale_checkpoints: list[StaleCheckpoint] = []
        self.sampled_leaves: set[int] = set()
        self.final_samples: dict[int, WeightSample] = {}
        events = (self.optimizer_steps, self.zero_grads, shared.function_calls)
        self.retention = Retention(self.since, self.tick, self.gaps, self.values, self.passes, events)
        self.probed_iteration = 0  # the latest in which every node's gradient was measured
        self.refused: int | None = None
        self.failed_op: tuple[object, int] | None = None  # the latest exception's `identity`, and what raised it
        self.raised: dict[int, str] = {}
        self.failed_pass: tuple[object, BackwardPass] | None = None
        self.custom_backwards: dict[str, Site] = {}
        _cells.add(self)

    def on_own_thread(self) -> bool:
        return threading.get_ident() == self.thread


def identity(error: BaseException) -> object:
    """Holding an exception would keep its frames alive, and a caught one hands its `id()` on to the next."""
    return id(error), [each for each in _ARGUMENTS(error) if type(each) is str]


@contextmanager
def all_closed() -> Iterator[None]:
    """Nothing in this block is recorded."""
    closed = _close_all()
    try:
        yield
    finally:
        for cell in closed:
            cell.open = True


def _close_all() -> list[CellState]:
    closed = [cell for cell in _cells if cell.open]
    for cell in closed:
        cell.open = False
    return closed


if hasattr(os, "register_at_fork"):
    # A DataLoader worker inherits the mode and the wrappers; there they only pass calls on.
    os.register_at_fork(after_in_child=_close_all)
