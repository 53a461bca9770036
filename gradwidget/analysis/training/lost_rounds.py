"""Rounds of the loop that begin as all others do, and never reach backward."""

from bisect import bisect_left
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass, Op

MOST_LOST = 3  # for each round that counts; a guard that skips a bad batch now and then loses far fewer
FEWEST_LOST = 6


class LostRounds(NamedTuple):
    backward: BackwardPass
    begun: int
    finished: int
    error: Op | None  # an operation that raised, where the loop caught that
    losses: list[Op]  # those that were computed and dropped


def find(facts: Facts) -> LostRounds | None:
    """Only the stretch of the run before the first hole in the log is counted."""
    trace, flow = facts.trace, facts.flow
    end = min((each for each in trace.untraced_starts if each > trace.since), default=float("inf"))
    ops = facts.timeline.ops[: bisect_left(facts.timeline.ops, (end,))]
    for group in facts.timeline.by_line:
        passes = [each for each in group if each.accumulates and each.roots and each.id < end]
        if not passes or passes[0].roots[0] not in flow.ops or not (graph := flow.in_graph(passes[0].roots)):
            continue
        first, root = graph[0], flow.ops[passes[0].roots[0]]
        starts = [op for op in ops if op.place == first.place and op.name == first.name]
        starts = [op for op in starts if op.requires_grad or op.id in trace.raised]
        clears = [each for each in trace.zero_grads if passes[0].id < each.id < end]
        clears = [each for each in clears if each.place == clears[0].place and each.leaves == clears[0].leaves]
        if max(len(starts), len(clears)) < max(FEWEST_LOST, (MOST_LOST + 1) * len(passes)):
            continue
        roots = [key for each in trace.passes for key in each.roots]
        used = {op.id for op in flow.upstream(roots, lambda op: op.leaf is None)}
        finished = sum(op.id in used for op in starts)
        rounds = len(clears) if len(facts.timeline.by_line) == 1 else 0
        if max(len(starts), rounds) >= (MOST_LOST + 1) * finished:
            error = next((op for op in ops if op.id in trace.raised and op is not facts.failed_op), None)
            dropped = [op for op in ops if (op.place, op.name) == (root.place, root.name) and op.id not in used]
            return LostRounds(passes[0], max(len(starts), rounds), finished, error, dropped)
    return None
