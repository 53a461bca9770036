"""Walks over a recorded backward graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from gradwidget.data.trace import BackwardGraph


def parents(graph: BackwardGraph) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in graph.names]
    for node, targets in enumerate(graph.edges):
        for target in targets:
            if target >= 0:
                found[target].append(node)
    return found


def above(graph: BackwardGraph, nodes: Iterable[int]) -> set[int]:
    """These nodes and all between them and the loss."""
    return _closure(nodes, parents(graph).__getitem__)


def below(graph: BackwardGraph, nodes: Iterable[int]) -> set[int]:
    return _closure(nodes, graph.edges.__getitem__)


def leaves_below(graph: BackwardGraph, nodes: Iterable[int]) -> set[int]:
    return {graph.leaves[node] for node in below(graph, nodes) if node in graph.leaves}


def first_uses(graph: BackwardGraph) -> dict[int, int]:
    """For each leaf, the sequence number of the first node that uses it."""
    found: dict[int, int] = {}
    for node, targets in enumerate(graph.edges):
        for target in targets:
            if (leaf := graph.leaves.get(target)) is not None:
                found[leaf] = min(found.get(leaf, graph.seqs[node]), graph.seqs[node])
    return found


def _closure(nodes: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    found = {node for node in nodes if node >= 0}
    waiting = list(found)
    while waiting:
        for other in neighbours(waiting.pop()):
            if other >= 0 and other not in found:
                found.add(other)
                waiting.append(other)
    return found
