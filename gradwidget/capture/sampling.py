"""Measures gradients and updates in steps that are spread over the whole run, whether or not those are traced."""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.names.inventory import Inventory, parameters_of
from gradwidget.capture.schedule import Schedule
from gradwidget.capture.step_counter import StepCounter
from gradwidget.capture.tensors import graphs, measure
from gradwidget.data.trace import Detail, GradientSample

SPACING = 8  # the next sample comes when the run has grown by this fraction, so their cost fades as it goes on
MOST_DETAILED = 1000  # leaves; more than this get no share of zeros, no histogram and no update ratio
MOST_SAMPLES = 2000


class Sampler:
    def __init__(self, tick: Callable[[], int], inventory: Inventory, schedule: Schedule, counter: StepCounter) -> None:
        self._tick, self._inventory, self._schedule, self._counter = tick, inventory, schedule, counter
        self.due = 1  # the next iteration to sample
        self.iteration = -1  # the latest whose update is to be measured
        self.samples: list[GradientSample] = []
        self.steps: dict[int, int] = {}  # by the iteration that ends each
        self.details: dict[int, Detail] = {}
        self.weights: dict[int, Tensor] = {}  # entries from before the update that is under way
        self._stepped: set[int] = set()  # leaves that are described at their updates
        self._nested: dict[int, float] = {}

    def after_pass(self, roots: Any, scale: Tensor | None, is_recorded: bool) -> None:
        """Call this from iteration `due` on. A pass that is recorded has its norms already."""
        iteration = self._schedule.iteration
        if iteration > self.due:
            self._plan()
        if iteration != self.due or internals.in_transform():
            return
        self.iteration = iteration
        if is_recorded or len(self.samples) == MOST_SAMPLES:
            return
        leaves = graphs.walk(roots, self._inventory, only_known=True).leaves
        holders = self._inventory.gradient_holders(leaves)
        self._nested |= measure.norms({key: each.grad for key, each in holders.items() if each.grad is not None})
        if not internals.in_backward():  # else it runs inside another pass, as in reentrant checkpointing
            norms, self._nested = self._nested, {}
            self.samples.append(
                GradientSample(self._tick(), iteration, self._counter.line, norms, measure.number(scale))
            )

    def before_update(self, optimizer: Any) -> None:
        """Now `.grad` holds what trains the weights, and not what another network's loss has left there."""
        held = {self._inventory.known_leaf(each): each for each in parameters_of(optimizer) if each.requires_grad}
        tensors = {key: each for key, each in held.items() if key is not None and len(held) <= MOST_DETAILED}
        self._stepped -= tensors.keys()
        self.describe(tensors)
        self._stepped |= tensors.keys()
        plain = {key: measure.plain(each) for key, each in tensors.items()}
        self.weights = {key: _entries(each) for key, each in plain.items() if each is not None}

    def after_update(self, optimizer: Any) -> dict[int, float]:
        """The size of each weight's change over its size before."""
        iteration, before, self.weights = self._schedule.iteration, self.weights, {}
        self.steps[iteration] = self._counter.steps
        stepped = {self._inventory.known_leaf(each): each for each in parameters_of(optimizer) if each.grad is not None}
        after = {key: measure.plain(stepped[key]) for key in before if key in stepped}
        changes = measure.norms({key: _entries(each) - before[key] for key, each in after.items() if each is not None})
        sizes = measure.norms(before)
        ratios = {key: change / sizes[key] for key, change in changes.items() if sizes[key]}
        for key, ratio in ratios.items():
            known = self.details.get(key)
            detail = known if known and known.iteration == iteration else Detail(iteration)
            self.details[key] = detail._replace(update_ratio=ratio)
        return ratios

    def describe(self, tensors: dict[int, Tensor]) -> None:
        for key, tensor in tensors.items() if len(tensors) <= MOST_DETAILED else ():
            grad = tensor.grad if tensor.is_leaf and key not in self._stepped else None
            if grad is None or (dense := measure.plain(grad)) is None or not dense.numel():
                continue
            if dense.numel() > measure.PART and not grad.is_sparse:
                dense = _entries(dense)
            size = tensor.numel() * (2 if tensor.is_complex() else 1) if grad.is_sparse else dense.numel()
            if nonzero := measure.count_nonzero(dense):  # a gradient that `zero_grad` has wiped says nothing new
                self.details[key] = Detail(self._schedule.iteration, 1 - nonzero / size, measure.decades(dense))

    def _plan(self) -> None:
        """Where gradients are accumulated, it aims at the last iteration of a step."""
        last, steps = self._counter.iteration_of_step, self._counter.steps
        period = max(round(last / steps), 1) if steps else 1
        gap = 1 + self.due // period // SPACING + len(self._inventory.leaves) // MOST_DETAILED
        due = self.due + period * gap
        self.due = max(due - (due - last) % period, self._schedule.iteration)


def _entries(dense: Tensor) -> Tensor:
    """A copy of some entries, with one from every row, since a step may move only a few rows of an embedding."""
    if dense.numel() <= measure.SAMPLE or len(dense) > measure.PART or not dense.is_contiguous():
        return measure.sample(dense)
    columns = dense.numel() // len(dense)
    stride = min(dense.numel() // measure.SAMPLE, columns)
    while math.gcd(stride, columns) > 1:  # else it would meet the same columns in every row
        stride -= 1
    return measure.sample(dense.view(-1)[::stride], measure.PART)
