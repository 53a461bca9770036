"""Autograd's sequence numbers, as if one thread had made every node.

torch counts in each thread apart. But an accelerator runs backward in a thread of its own, where `create_graph=True`
makes nodes, and `DataParallel` runs forward in several. Such nodes are given numbers in a gap that is opened for them.
"""

from bisect import bisect_right

from gradwidget.capture import internals
from gradwidget.capture.internals import Node

_KEY = "gradwidget number"
_MOST_GAPS = 100_000
_starts: list[int] = []  # torch's own numbers, from each of which on the next shift holds
_shifts: list[int] = [0]


def upcoming() -> int:
    """The number of this thread's next node."""
    return _shifted(internals.next_seq()) if _starts else internals.next_seq()


def of(node: Node) -> int:
    return of_all([node])[0]


def of_all(nodes: list[Node]) -> list[int]:
    own = internals.node_seqs(nodes)
    return [node.metadata.get(_KEY, _shifted(seq)) for node, seq in zip(nodes, own, strict=True)] if _starts else own


def adopt(nodes: list[Node]) -> None:
    """Number these nodes as if this thread had just made them."""
    nodes = [node for node in nodes if _KEY not in node.metadata]
    if not nodes:
        return
    start, first = internals.next_seq(), upcoming()
    for rank, (_, at) in enumerate(sorted(zip(internals.node_seqs(nodes), range(len(nodes)), strict=True))):
        nodes[at].metadata[_KEY] = first + rank
    kept = bisect_right(_starts, start)  # the others are those of a thread that had counted further
    _starts[kept:], _shifts[kept + 1 :] = [start], [first + len(nodes) - start]
    if len(_starts) > _MOST_GAPS:
        del _starts[: _MOST_GAPS // 2], _shifts[: _MOST_GAPS // 2]


def _shifted(seq: int) -> int:
    return seq + _shifts[bisect_right(_starts, seq)]
