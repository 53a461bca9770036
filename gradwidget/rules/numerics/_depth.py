"""How the gradient's size changes on its way back through the graph."""

import math
import statistics
from functools import cache
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass

FEWEST_LAYERS = 4  # with fewer, it is one bad operation and not a matter of depth
_TENTH = math.log10(1.1)  # a smaller change is what any layer makes, and does not count as a stage


class Path(NamedTuple):
    """The strongest way from the loss to a leaf."""

    leaf: int
    decades: float  # log10 of the gradient's norm at the far end over its norm at the loss's end
    steepest: float  # the most that one node contributes to that
    node: int  # that node
    stages: int  # nodes that move it the same way by a tenth or more
    layers: int  # matrix products and convolutions on the way

    @property
    def is_gradual(self) -> bool:
        return self.stages >= FEWEST_LAYERS and abs(self.steepest) < abs(self.decades) / 2


def paths(backward: BackwardPass) -> list[Path]:
    graph, flows = backward.graph, backward.flows
    best: dict[int, tuple[float, int]] = {}  # node -> the largest gradient sent to it, and by whom
    for node, flow in flows.items():
        for target, norm in zip(graph.edges[node], flow.sent, strict=False):
            if target >= 0 and norm and math.isfinite(norm) and norm > best.get(target, (0.0, 0))[0]:
                best[target] = (norm, node)
    # The last hop is left out: a weight's gradient also scales with its input. So a layer's leaves share one way.
    leaves_of: dict[int, list[int]] = {}
    for start, leaf in graph.leaves.items():
        leaves_of.setdefault(best[start][1] if start in best else -1, []).append(leaf)
    found: list[Path] = []
    for node, leaves in leaves_of.items():
        changes = []
        while node in best:
            norm, parent = best[node]
            if flows[parent].arrived and parent in best:
                changes.append((math.log10(norm / flows[parent].arrived), parent))
            node = parent
        if changes and math.isfinite(total := sum(change for change, _ in changes)):
            steepest, at = max(changes, key=lambda each: each[0] * math.copysign(1, total))
            stages = sum(change * math.copysign(1, total) > _TENTH for change, _ in changes)
            layers = sum(_is_a_layer(graph.names[each]) for _, each in changes)
            found += (Path(leaf, total, steepest, at, stages, layers) for leaf in leaves)
    return found


@cache
def _is_a_layer(node: str) -> bool:
    return is_a(node, "product", "recurrent") and not is_a(node, "scale")


def probed(facts: Facts) -> list[list[BackwardPass]]:
    groups = [[each for each in group if each.flows and each.norms] for group in facts.timeline.by_line]
    return [group for group in groups if group]


def is_learning(facts: Facts, like: BackwardPass) -> bool:
    """Whether the loss of this backward line has clearly come down, or has nowhere to go."""
    passes = next(group for group in facts.timeline.by_model if like in group)
    losses = [each.loss for each in passes if each.loss is not None and not each.failed]
    if not losses or not math.isfinite(sum(losses)):
        return False
    part = max(len(losses) // 10, 1)
    start, end = statistics.median(losses[:part]), statistics.median(losses[-part:])
    return abs(end) < 1e-6 or end < start - abs(start) / 2
