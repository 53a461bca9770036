"""Which backward pass is meant for which optimizer, where a loop has several of each."""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.training.grad_history import GradHistory
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Trace

REPEATED = 2  # what happens once may be a trial or a check; twice, it is part of a loop


class IdleStep(NamedTuple):
    """A call of `step()` that never finds a new gradient."""

    update: OptimizerStep
    before: BackwardPass | None  # the latest pass before it
    loss: Op | None  # computed from its parameters after that pass, and so not backpropagated in time


class Turns:
    def __init__(self, trace: Trace, flow: Dataflow, timeline: Timeline, grads: GradHistory) -> None:
        self._trace, self._flow, self._timeline, self._grads = trace, flow, timeline, grads

    @cached_property
    def by_line(self) -> list[list[OptimizerStep]]:
        groups: dict[object, list[OptimizerStep]] = {}
        for each in self._trace.optimizer_steps:
            groups.setdefault((each.place.stack, each.optimizer), []).append(each)
        return list(groups.values())

    @cached_property
    def idle_steps(self) -> list[IdleStep]:
        idle = self._grads.idle_updates
        groups = (
            group for group in self.by_line if len(group) >= REPEATED and all(each.id in idle for each in group[1:])
        )
        return [
            IdleStep(group[1], self._flow.pass_before(group[1].id), self._waiting_loss(group[1])) for group in groups
        ]

    def pass_meant_for(self, leaves: Collection[int]) -> BackwardPass | None:
        """Of the passes that reach these leaves, the one that computes most from them alone and least without them.

        A GAN's two losses can reach both networks, but only the critic's loss also has a part with real data.
        """
        flow, mask = self._flow, self._flow.mask(leaves)

        def share(backward: BackwardPass) -> tuple[int, int]:
            masks = [flow.live[op.id] for op in flow.in_graph(backward.roots)]
            return sum(bool(each & mask and not each & ~mask) - (not each & mask) for each in masks), backward.id

        groups = (
            [each for each in group if each.roots and each in self._grads.uses] for group in self._timeline.by_line
        )
        firsts = [group[0] for group in groups if group and not group[0].reached.isdisjoint(leaves)]
        return max(firsts, key=share, default=None)

    def _waiting_loss(self, update: OptimizerStep) -> Op | None:
        flow, ops, mask = self._flow, self._timeline.ops, self._flow.mask(update.held)
        before = flow.pass_before(update.id)
        start, end = (bisect_left(ops, (moment,)) for moment in (before.id if before else 0, update.id))
        return next((op for op in ops[start:end][::-1] if op.leaf is None and flow.live[op.id] & mask), None)
