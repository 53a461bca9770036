"""Hooks on graph nodes that watch gradients go by during one pass, and the statistics of a probed pass."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.internals import Node
from gradwidget.capture.state import CellState
from gradwidget.capture.tensors import graphs, measure
from gradwidget.capture.tensors.measure import Meter
from gradwidget.data.operations import can_make_nan
from gradwidget.data.trace import BackwardPass, Flow, Leaf, NonFiniteGrad

MOST_HOOKED = 5000  # nodes, nearest the loss first
MOST_DETAILED = 1000  # leaves; more than this get no histogram and no update ratio
MOST_NON_FINITE_GRADS = 8
ROUNDING = 1e-5


class NodeHooks:
    """Lives for one pass."""

    def __init__(self, cell: CellState, record: BackwardPass, live: graphs.LiveGraph, every_node: bool) -> None:
        self._gaps, self._meter, self._record, self._every_node = cell.gaps, cell.meter, record, every_node
        self._nodes = live.nodes
        names = live.graph.names[: min(MOST_HOOKED, len(live.nodes))]
        hooked = itertools.compress(
            itertools.count(), map(graphs.ACCUMULATE.__ne__ if every_node else can_make_nan, names)
        )
        self._handles = [live.nodes[number].register_hook(partial(self._hook, number)) for number in hooked]
        self.cost = len(self._handles)

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()
        self._handles, self._nodes = [], []

    def _hook(self, number: int, sent: Sequence[Tensor | None], arrived: Sequence[Tensor | None]) -> None:
        try:
            with internals.unobserved():
                self._measure(number, sent, arrived)
        except Exception as error:
            self._gaps.fault("measure gradients in the graph", error)

    def _measure(self, number: int, sent: Sequence[Tensor | None], arrived: Sequence[Tensor | None]) -> None:
        outgoing = {slot: each for slot, each in enumerate(sent) if each is not None}
        norms: dict[int, float] = {}
        if not self._every_node:
            self._meter.norms(outgoing, norms)
            if len(norms) == len(outgoing) and math.isfinite(sum(norms.values())):
                return
        incoming = {-1 - slot: each for slot, each in enumerate(arrived) if each is not None}
        self._meter.norms(outgoing | incoming if self._every_node else incoming, norms)
        conclude = partial(_conclude, self._record, number, len(sent), norms, self._every_node)
        if norms.keys() >= outgoing.keys():  # nothing waits on a device
            conclude(lambda slot: _saved_at_fault(self._nodes[number], outgoing[slot]))
        else:
            self._meter.afterwards(partial(conclude, lambda slot: ()))


def _conclude(
    record: BackwardPass, number: int, slots: int, norms: dict[int, float], keep: bool, operands: Callable[[int], Any]
) -> None:
    arrived = math.hypot(*(norm for slot, norm in norms.items() if slot < 0))
    if keep:
        record.flows[number] = Flow(arrived, tuple(norms.get(slot) for slot in range(slots)))
    non_finite = [slot for slot, norm in norms.items() if slot >= 0 and not math.isfinite(norm)]
    if non_finite and math.isfinite(arrived) and len(record.non_finite_grads) < MOST_NON_FINITE_GRADS:
        record.non_finite_grads += (NonFiniteGrad(number, norms[non_finite[0]], operands(non_finite[0])),)


def _saved_at_fault(node: Node, gradient: Tensor) -> tuple[float, ...]:
    dense = measure.plain(gradient)
    found = None if dense is None else measure.first_non_finite(dense)
    if dense is None or found is None:
        return ()
    saved = sorted(internals.saved_tensors(node), key=lambda each: each[0] != "self")
    return measure.entries_at(found[1], dense.shape, [tensor for _, tensor, _ in saved if tensor is not None])


def describe_gradients(meter: Meter, tensors: dict[int, Tensor], leaves: dict[int, Leaf], record: BackwardPass) -> None:
    """Weight norms, shares of zeros and histograms; and which layers have units that are copies of each other."""
    meter.norms(tensors, record.weights)
    meter.afterwards(partial(_copy_weight_norms, record.weights, leaves))
    for key, tensor in tensors.items():
        gradient = None if not tensor.is_leaf or tensor.grad is None else measure.plain(tensor.grad)
        if gradient is None or not gradient.numel():
            continue
        size = tensor.numel() * (2 if tensor.is_complex() else 1) if tensor.grad.is_sparse else gradient.numel()  # type: ignore[union-attr]
        meter.fetch(torch.count_nonzero(gradient), partial(_set_zero_share, leaves[key], size))
        if len(tensors) > MOST_DETAILED:
            continue
        meter.fetch(measure.decades(gradient), partial(_set_decades, leaves[key]))
        weight = measure.plain(tensor)
        if weight is not None and weight.shape == gradient.shape and weight.dim() > 1 and len(weight) > 1:
            apart = measure.rows_differ(weight[:2])  # nearly always enough to rule it out
            if not measure.is_at_hand(apart) or apart < ROUNDING:
                apart = torch.maximum(measure.rows_differ(weight), measure.rows_differ(gradient))
                meter.fetch(apart, partial(_note_equal_rows, record, key))


def _copy_weight_norms(norms: dict[int, float], leaves: dict[int, Leaf]) -> None:
    for key, norm in norms.items():
        leaves[key].weight_norm = norm


def _set_zero_share(leaf: Leaf, size: int, nonzero: list[float]) -> None:
    if nonzero[0] or leaf.zero_share is None:  # a gradient that `zero_grad` has wiped says nothing new
        leaf.zero_share = 1 - nonzero[0] / size


def _set_decades(leaf: Leaf, counts: list[float]) -> None:
    if any(counts):
        leaf.decades = tuple(map(int, counts))


def _note_equal_rows(record: BackwardPass, key: int, apart: list[float]) -> None:
    if apart[0] < ROUNDING:
        record.equal_rows |= {key}
