"""Keeps a deep graph that we have walked from overflowing the C stack when it is freed.

torch frees a graph in a loop, but recent versions recurse through every node that Python has ever looked at. So now
and then a node gets a second hold on its successors, and those holds are let go one after another.
"""

import threading
from collections.abc import Sequence

from gradwidget.capture.internals import Node
from gradwidget.data.trace import BackwardGraph

STRIDE = 512  # the longest run of nodes that is still freed by recursion


class _Backlog(threading.local):
    waiting: list[list[Node]] | None = None


class _Successors:
    _backlog = _Backlog()

    def __init__(self, successors: list[Node]) -> None:
        self._successors = successors

    def __del__(self) -> None:
        backlog = self._backlog
        if backlog.waiting is not None:
            backlog.waiting.append(self._successors)
            return
        backlog.waiting = [self._successors]
        del self._successors
        try:
            while backlog.waiting:
                backlog.waiting.pop()
        finally:
            backlog.waiting = None


def attach(nodes: Sequence[Node], graph: BackwardGraph) -> None:
    """Sequence numbers fall along every path, so no path can avoid the edges that cross a multiple of the stride."""
    if len(nodes) < STRIDE:
        return
    bands = [seq // STRIDE for seq in graph.seqs] + [-1]  # that of a leaf, and last that of an edge to nothing
    for node, band, targets in zip(nodes, bands, graph.edges, strict=False):
        if not {band, -1}.issuperset(map(bands.__getitem__, targets)):
            node.metadata["gradwidget"] = _Successors([nodes[at] for at in targets if at >= 0])
