"""Replays what each `.grad` held over the run: who filled it, who used or read it, and who cleared it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Trace, ZeroGrad

MOST_PENDING = 64  # passes added up in one `.grad`: a loop that never clears it must not take quadratic time


@dataclass
class GradUse:
    """What became of one pass's gradients, by leaf."""

    updated: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    wiped: dict[int, ZeroGrad] = field(default_factory=dict)  # before any update


class GradRead(NamedTuple):
    op: Op
    leaf: int
    is_empty: bool
    cleared_by: ZeroGrad | None


@dataclass(slots=True)
class _Grad:
    """One leaf's `.grad` at a moment."""

    pending: deque[GradUse] = field(default_factory=lambda: deque(maxlen=MOST_PENDING))
    is_used: bool = False  # an update has gone by what it holds
    piled_by: BackwardPass | None = None  # the pass that added to it after that
    cleared_by: ZeroGrad | None = None


class GradHistory:
    def __init__(self, trace: Trace, flow: Dataflow, timeline: Timeline) -> None:
        self._flow = flow
        self.uses = {each: GradUse() for each in timeline.completed}
        self.reads: list[GradRead] = []  # other than to clear it
        self.used_twice: dict[int, tuple[BackwardPass, OptimizerStep]] = {}  # the first time, for each leaf
        self._grads: defaultdict[int, _Grad] = defaultdict(_Grad)
        self._filled: set[int] = set()
        self._sources = {op.id: source.leaf for op, source in timeline.reads if source.leaf is not None}
        self._ever_read = set(self._sources.values())
        events: list[BackwardPass | OptimizerStep | ZeroGrad | Op | int] = [*trace.zero_grads, *trace.untraced_starts]
        events += (*timeline.completed, *timeline.updates, *map(trace.ops.__getitem__, self._sources))
        for event in sorted(events, key=lambda event: event if isinstance(event, int) else event.id):
            match event:
                case BackwardPass():
                    self._on_backward(event)
                case OptimizerStep():
                    self._on_update(event)
                case ZeroGrad():
                    self._on_zero_grad(event)
                case Op():
                    self._on_read(event, self._sources[event.id])
                case _:  # anything may have happened while nothing was traced
                    self._grads.clear()
        self.ever_updated: set[int] = set().union(*(use.updated for use in self.uses.values()))

    def _on_backward(self, backward: BackwardPass) -> None:
        self._filled |= backward.norms.keys()
        for leaf in backward.reached:
            grad = self._grads[leaf]
            grad.pending.append(self.uses[backward])
            grad.cleared_by, grad.is_used = None, grad.is_used and bool(backward.before.get(leaf))
            grad.piled_by = backward if grad.is_used else None

    def _on_update(self, update: OptimizerStep) -> None:
        for leaf in update.held:
            grad = self._grads[leaf]
            while grad.pending:
                grad.pending.pop().updated.add(leaf)
            # One that is written by hand may go by other gradients than `.grad`.
            if leaf in update.had_grad and (update.optimizer or leaf in self._ever_read):
                if grad.piled_by:
                    self.used_twice.setdefault(leaf, (grad.piled_by, update))
                grad.is_used, grad.piled_by = True, None

    def _on_zero_grad(self, zero_grad: ZeroGrad) -> None:
        for leaf in zero_grad.leaves:
            grad = self._grads[leaf]
            while grad.pending:
                if zero_grad.replaced:
                    grad.pending.pop().read.add(leaf)
                else:
                    grad.pending.pop().wiped[leaf] = zero_grad
            grad.is_used, grad.piled_by = False, None
            grad.cleared_by = zero_grad if leaf in self._filled and not zero_grad.replaced else None

    def _on_read(self, op: Op, leaf: int) -> None:
        flow, grad, is_none = self._flow, self._grads[leaf], op.value_kind == "nothing"
        users = (flow.ops[key] for key in flow.users.get(op.id, ()))
        if any(user.name in ("zero_", "data", "detach_") and user.id not in flow.users for user in users):
            return
        is_empty = bool(grad.cleared_by) or (is_none and leaf not in self._filled)
        self.reads.append(GradRead(op, leaf, is_empty, grad.cleared_by))
        for use in grad.pending if not is_none and "clip_grad" not in op.place.via else ():
            use.read.add(leaf)
