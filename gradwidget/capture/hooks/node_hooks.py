"""Hooks on graph nodes that watch gradients go by during one pass, and the statistics of a probed pass."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

from torch import Tensor

from gradwidget.capture import internals
from gradwidget.capture.internals import Node
from gradwidget.capture.sampling import MOST_DETAILED
from gradwidget.capture.state import CellState
from gradwidget.capture.tensors import graphs, measure
from gradwidget.data.operations import can_make_nan
from gradwidget.data.trace import BackwardPass, Flow, NonFiniteGrad

MOST_HOOKED = 5000  # nodes, nearest the loss first
MOST_NON_FINITE_GRADS = 8
ROUNDING = 1e-5


class NodeHooks:
    """Lives for one pass."""

    def __init__(self, cell: CellState, record: BackwardPass, live: graphs.LiveGraph, every_node: bool) -> None:
        self._gaps, self._record, self._every_node = cell.gaps, record, every_node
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
        norms = {} if self._every_node else measure.norms(outgoing)
        if not self._every_node and math.isfinite(sum(norms.values())):
            return
        incoming = {-1 - slot: each for slot, each in enumerate(arrived) if each is not None}
        norms |= measure.norms(outgoing | incoming if self._every_node else incoming)
        record, size = self._record, math.hypot(*(norm for slot, norm in norms.items() if slot < 0))
        if self._every_node:
            record.flows[number] = Flow(size, tuple(map(norms.get, range(len(sent)))))
        bad = next((slot for slot, norm in norms.items() if slot >= 0 and not math.isfinite(norm)), None)
        if bad is not None and math.isfinite(size) and len(record.non_finite_grads) < MOST_NON_FINITE_GRADS:
            operands = _saved_at_fault(self._nodes[number], outgoing[bad])
            record.non_finite_grads += (NonFiniteGrad(number, norms[bad], operands),)


def _saved_at_fault(node: Node, gradient: Tensor) -> tuple[float, ...]:
    dense = measure.plain(gradient)
    found = None if dense is None else measure.first_non_finite(dense)
    if dense is None or found is None:
        return ()
    saved = sorted(internals.saved_tensors(node), key=lambda each: each[0] != "self")
    return measure.entries_at(found[1], dense.shape, [tensor for _, tensor, _ in saved if tensor is not None])


def describe_gradients(cell: CellState, tensors: dict[int, Tensor], record: BackwardPass) -> None:
    """Weight norms, shares of zeros and histograms; and which layers have units that are copies of each other."""
    record.weights = measure.weight_norms(tensors)
    for key, norm in record.weights.items():
        cell.inventory.leaves[key].weight_norm = norm
    cell.sampler.describe(tensors)
    for key, tensor in tensors.items() if len(tensors) <= MOST_DETAILED else ():
        gradient = None if not tensor.is_leaf or tensor.grad is None else measure.plain(tensor.grad)
        if gradient is None or not gradient.numel():
            continue
        weight = measure.plain(tensor) if tensor.dim() > 1 else None
        if weight is not None and weight.shape == gradient.shape and len(weight) > 1:
            matrices = (weight[:2], weight, gradient)  # two rows are nearly always enough to rule it out
            if all(measure.rows_differ(each) < ROUNDING for each in matrices):
                record.equal_rows |= {key}
