"""Reads a live backward graph into plain data. Nothing here recurses, and nothing keeps a node."""

import itertools
import sys
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gradwidget.capture import internals, sequence
from gradwidget.capture.internals import Node
from gradwidget.capture.names.inventory import Inventory
from gradwidget.capture.tensors import deep_graph_free, measure
from gradwidget.capture.tensors.storages import Storages
from gradwidget.data import interruptions
from gradwidget.data.trace import BackwardGraph, Region, Saved

ACCUMULATE = "AccumulateGrad"
_NAME = attrgetter("__name__")


class LiveGraph(NamedTuple):
    """Holds live nodes and tensors: let go of it when the pass ends."""

    graph: BackwardGraph
    nodes: list[Node]
    leaves: dict[int, Tensor]


def node_of(root: Any) -> Node | None:
    if not isinstance(root, Tensor):
        return getattr(root, "node", None)  # a GradientEdge
    try:
        return root.grad_fn
    except RuntimeError as error:  # a view whose base was changed in a way that autograd forbids
        interruptions.pass_on(error)
        return None


def walk(roots: Iterable[Any], inventory: Inventory, most: int = 1_000_000, only_known: bool = False) -> LiveGraph:
    """With `only_known`, it adds no leaf to the inventory, and marks none as used."""
    nodes: list[Node] = []
    index: dict[Node, int] = {None: -1}
    lone_leaves = []
    for root in roots:
        node = node_of(root)
        if node not in index:
            index[node] = len(nodes)
            nodes.append(node)
        elif node is None and isinstance(root, Tensor) and root.requires_grad and root.is_leaf:
            lone_leaves.append(root)

    edges = []
    for node in nodes:  # grows as it goes
        targets = []
        for target, _ in node.next_functions:
            if target in index:
                targets.append(index[target])
            elif (at := len(nodes)) < most:
                index[target] = at
                nodes.append(target)
                targets.append(at)
            else:
                targets.append(-1)
        edges.append(tuple(targets))
    names = (*map(sys.intern, map(_NAME, map(type, nodes))), *[ACCUMULATE] * len(lone_leaves))
    seqs = sequence.of_all(nodes) + [-1] * len(lone_leaves)
    edges += [()] * len(lone_leaves)

    leaf_nodes, leaves = {}, {}
    for number in itertools.compress(itertools.count(), map(ACCUMULATE.__eq__, names)):
        tensor = nodes[number].variable if number < len(nodes) else lone_leaves[number - len(nodes)]
        key, seqs[number] = inventory.known_leaf(tensor) if only_known else inventory.leaf(tensor), -1
        if key is not None:
            leaf_nodes[number], leaves[key] = key, tensor
    inventory.used.update(() if only_known else leaves)
    graph = BackwardGraph(names, tuple(seqs), tuple(edges), leaf_nodes)
    deep_graph_free.attach(nodes, graph)
    return LiveGraph(graph, nodes, leaves)


def number_new_nodes(ends: Iterable[Any], known: Iterable[Any], inventory: Inventory) -> None:
    """Another thread has made the nodes that lie behind `ends`, and not behind `known`."""
    old = walk(known, inventory)
    ends = [*ends] or [each.grad for each in old.leaves.values()]
    live, seen = walk(ends, inventory), set(old.nodes)
    sequence.adopt(
        [node for node, seq in zip(live.nodes, live.graph.seqs, strict=False) if seq >= 0 and node not in seen]
    )


def contains(live: LiveGraph, wanted: Any) -> bool:
    node = node_of(wanted)
    if node is None:
        return any(wanted is tensor for tensor in live.leaves.values())
    return any(node is other for other in live.nodes)


def saved_by(
    nodes: Iterable[Node], storages: Storages, may_unpack: bool, regions: bool = False
) -> dict[int, tuple[Saved, ...]]:
    found = {}
    for number, node in enumerate(nodes):
        slots = tuple(_saved(*slot, storages, regions) for slot in internals.saved_tensors(node, may_unpack))
        if slots:
            found[number] = slots
    return found


def saved_tensors_finite(nodes: list[Node]) -> tuple[dict[int, bool], frozenset[int]]:
    """What the saved tensors show: whose results are finite, and which nodes were given spoiled plain data."""
    index = {node: number for number, node in enumerate(nodes)}
    finite: dict[int, bool] = {}
    non_finite_inputs = set()
    for number, node in enumerate(nodes):
        for slot, tensor, _ in internals.saved_tensors(node):
            if tensor is None or (dense := measure.plain(tensor)) is None:
                continue
            is_finite = measure.first_non_finite(dense) is None
            maker = number if slot.startswith(("result", "output")) else index.get(node_of(tensor))
            if maker is not None:
                finite[maker] = is_finite and finite.get(maker, True)
            elif not is_finite and not tensor.requires_grad:
                non_finite_inputs.add(number)
    return finite, frozenset(non_finite_inputs)


def _saved(slot: str, tensor: Tensor | None, problem: str, storages: Storages, regions: bool) -> Saved:
    shape = None if tensor is None or tensor.is_nested else tuple(tensor.shape)
    storage = 0 if tensor is None or torch.nn.parameter.is_lazy(tensor) else storages.of(tensor).key
    region = region_of(tensor) if regions and storage and tensor is not None else None
    return Saved(
        slot, shape, storage, "overwritten" if "inplace" in problem else "freed" if problem else "kept", region
    )


def region_of(tensor: Tensor, index: Any = ...) -> Region | None:
    """Of `tensor[index]`. An index with tensors or lists in it counts as the whole."""
    if tensor.layout is not torch.strided or tensor.is_nested:
        return None
    parts = index if type(index) is tuple else (index,)
    if index is not ... and all(type(each) in (int, slice) or each is None or each is ... for each in parts):
        tensor = tensor.data[index]
    return Region(int(tensor.storage_offset()), tuple(tensor.shape), tensor.stride())
