"""Walks over a recorded backward graph."""

from collections.abc import Iterable

from gradwidget.analysis.graph.walk import walk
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
    return set(walk(nodes, parents(graph).__getitem__))


def below(graph: BackwardGraph, nodes: Iterable[int]) -> set[int]:
    return set(walk(nodes, lambda node: graph.edges[node] if node >= 0 else ())) - {-1}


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
