"""Reads a live backward graph into plain data. Nothing here recurses, and nothing keeps a node."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gradwidget.capture import internals, tethers
from gradwidget.capture.internals import Node
from gradwidget.capture.inventory import Inventory
from gradwidget.capture.storages import Storages
from gradwidget.trace import Saved, Shot

ACCUMULATE = "AccumulateGrad"


class Walked(NamedTuple):
    """Holds live nodes and tensors: let go of it when the pass ends."""

    shot: Shot
    nodes: list[Node]
    leaves: dict[int, Tensor]


def node_of(root: Any) -> Node | None:
    if not isinstance(root, Tensor):
        return getattr(root, "node", None)  # a GradientEdge
    try:
        return root.grad_fn
    except RuntimeError:  # a view whose base was changed in a way that autograd forbids
        return None


def walk(roots: Iterable[Any], inventory: Inventory, most: int = 1_000_000) -> Walked:
    nodes: list[Node] = []
    index: dict[Node, int] = {}
    lone_leaves = []
    for root in roots:
        node = node_of(root)
        if node is not None and node not in index:
            index[node] = len(nodes)
            nodes.append(node)
        elif node is None and isinstance(root, Tensor) and root.requires_grad and root.is_leaf:
            lone_leaves.append(root)

    names, seqs, edges = [], [], []
    leaf_nodes, leaves = {}, {}
    for number, node in enumerate(nodes):  # grows as it goes
        name = type(node).__name__
        names.append(name)
        targets = []
        if name == ACCUMULATE:
            tensor = node.variable
            leaf_nodes[number] = key = inventory.leaf(tensor)
            leaves[key] = tensor
            seqs.append(-1)
        else:
            seqs.append(internals.node_seq(node))
            for target, _ in node.next_functions:
                at = -1 if target is None else index.get(target)
                if at is None and len(nodes) < most:
                    at = index[target] = len(nodes)
                    nodes.append(target)
                targets.append(-1 if at is None else at)
        edges.append(tuple(targets))
    for tensor in lone_leaves:
        leaf_nodes[len(names)] = key = inventory.leaf(tensor)
        leaves[key] = tensor
        names.append(ACCUMULATE)
        seqs.append(-1)
        edges.append(())
    for key in leaves:
        inventory.leaves[key].used = True
    shot = Shot(tuple(names), tuple(seqs), tuple(edges), leaf_nodes)
    tethers.attach(nodes, shot)
    return Walked(shot, nodes, leaves)


def contains(walked: Walked, wanted: Any) -> bool:
    node = node_of(wanted)
    if node is None:
        return any(wanted is tensor for tensor in walked.leaves.values())
    return any(node is other for other in walked.nodes)


def saved_by(nodes: Iterable[Node], storages: Storages, may_unpack: bool) -> dict[int, tuple[Saved, ...]]:
    found = {}
    for number, node in enumerate(nodes):
        slots = tuple(_saved(*slot, storages) for slot in internals.saved_tensors(node, may_unpack))
        if slots:
            found[number] = slots
    return found


def _saved(slot: str, tensor: Tensor | None, problem: str, storages: Storages) -> Saved:
    shape = None if tensor is None or tensor.is_nested else tuple(tensor.shape)
    storage = 0 if tensor is None or torch.nn.parameter.is_lazy(tensor) else storages.of(tensor).key
    return Saved(slot, shape, storage, "overwritten" if "inplace" in problem else "freed" if problem else "kept")
