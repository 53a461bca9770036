"""Where a loss turned NaN or infinite in a step that was not traced, going by what its graph had saved."""

import math
from typing import NamedTuple

from gradwidget.analysis.graph.walk import walk
from gradwidget.data.operations import can_make_nan, is_a
from gradwidget.data.trace import BackwardPass


class Origin(NamedTuple):
    node: int
    is_data: bool  # the node was given a spoiled tensor that has no graph


def origin(backward: BackwardPass) -> Origin | None:
    """Only where one node is left between the last finite value and the first spoiled one."""
    graph, finite = backward.graph, backward.finite
    non_finite = [node for node in _unproven(backward, 0) if finite.get(node) is False]
    suspects = _unproven(backward, min(non_finite, key=graph.seqs.__getitem__, default=0))
    if given := suspects & backward.non_finite_inputs:
        return Origin(min(given, key=graph.seqs.__getitem__), True)
    wild = [node for node in suspects if can_make_nan(graph.names[node]) and not graph.names[node].startswith("Mul")]
    # A derivative that fails at finite operands marks a singular point, such as a division by zero.
    failed = (
        each for each in backward.non_finite_grads[:1] if each.operands or is_a(graph.names[each.node], "singular")
    )
    singular = [each.node for each in failed if all(map(math.isfinite, each.operands))]
    wild = [node for node in singular if node in wild] or wild
    # A softmax or a loss turns NaN only on what it is given, and the line that gave it may have saved nothing.
    is_innocent = any(is_a(graph.names[node], "loss") or "Softmax" in graph.names[node] for node in wild)
    return Origin(wild[0], False) if len(wild) == 1 and not is_innocent else None


def _unproven(backward: BackwardPass, start: int) -> set[int]:
    """This node and those that feed it, as far back as values that are known to be finite."""
    edges, finite = backward.graph.edges, backward.finite
    return set(walk([start], lambda at: [node for node in edges[at] if node >= 0 and not finite.get(node)]))
