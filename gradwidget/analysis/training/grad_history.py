"""Replays what each `.grad` held over the run: who filled it, who used or read it, and who cleared it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Trace, ZeroGrad
from gradwidget.source.code import Code

MOST_PENDING = 64  # passes added up in one `.grad`: a loop that never clears it must not take quadratic time


@dataclass
class GradUse:
    """What became of one pass's gradients, by leaf."""

    backward: BackwardPass
    updated: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    wiped: dict[int, ZeroGrad] = field(default_factory=dict)  # before any update


class GradRead(NamedTuple):
    op: Op
    leaf: int
    is_empty: bool
    cleared_by: ZeroGrad | None
    used_by: OptimizerStep | None  # the update that has already gone by what it holds
    passes: tuple[GradUse, ...]  # those that it holds the sum of


@dataclass(slots=True)
class _Grad:
    """One leaf's `.grad` at a moment."""

    pending: deque[GradUse] = field(default_factory=lambda: deque(maxlen=MOST_PENDING))
    is_used: bool = False  # an update has gone by what it holds
    piled_by: BackwardPass | None = None  # the pass that added to it after that
    cleared_by: ZeroGrad | None = None
    last_update: OptimizerStep | None = None
    is_known: bool = False  # it was cleared in view
    is_handled: bool = False  # since then the user's code has had it in hand, and may have filled it


class GradHistory:
    def __init__(self, trace: Trace, code: Code, flow: Dataflow, timeline: Timeline) -> None:
        self._code, self._flow = code, flow
        self.idle_updates: set[int] = set()  # ids of those that found no new gradient at all
        self.leaks: dict[
            int, tuple[BackwardPass, OptimizerStep]
        ] = {}  # a pass that another optimizer's turn left behind
        self.uses = {each: GradUse(each) for each in timeline.completed}
        self.assigned: set[int] = set()  # leaves that were given a gradient by hand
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
        grads = [self._grads[leaf] for leaf in update.held]
        is_empty = not update.had_grad or all(grad.is_known and not grad.is_handled for grad in grads)
        if is_empty and not any(grad.pending for grad in grads):
            self.idle_updates.add(update.id)
        for leaf, grad in zip(update.held, grads, strict=True):
            if (
                len(grad.pending) > 1
                and grad.last_update
                and self._is_left_behind(grad.pending[0], grad.last_update, update)
            ):
                self.leaks.setdefault(leaf, (grad.pending[-1].backward, update))
            while grad.pending:
                grad.pending.pop().updated.add(leaf)
            grad.last_update, grad.is_known = update, False
            # One that is written by hand may go by other gradients than `.grad`.
            if leaf in update.had_grad and (update.optimizer or leaf in self._ever_read):
                if grad.piled_by:
                    self.used_twice.setdefault(leaf, (grad.piled_by, update))
                grad.is_used, grad.piled_by = True, None

    def _is_left_behind(self, use: GradUse, previous: OptimizerStep, update: OptimizerStep) -> bool:
        """Whether the pass served another optimizer in the last round, after this one had had its turn there."""
        is_last_round = previous.iteration == use.backward.iteration == update.iteration - 1
        own = self._flow.pass_before(update.id)
        return is_last_round and bool(use.updated - update.held) and own is not None and own.place != use.backward.place

    def _on_zero_grad(self, zero_grad: ZeroGrad) -> None:
        is_replaced = zero_grad.replaced and not self._is_zeros(zero_grad.replaced)
        for leaf in zero_grad.leaves:
            grad = self._grads[leaf]
            while grad.pending:
                if is_replaced:
                    grad.pending.pop().read.add(leaf)
                else:
                    grad.pending.pop().wiped[leaf] = zero_grad
            grad.is_used, grad.piled_by = False, None
            grad.cleared_by = zero_grad if leaf in self._filled and not is_replaced else None
            grad.is_known, grad.is_handled = True, bool(is_replaced)
            if is_replaced:
                self.assigned.add(leaf)

    def _is_zeros(self, key: int) -> bool:
        op = self._flow.ops.get(key)
        while op and op.name in ("rewrap", "alias") and op.inputs:
            op = self._flow.ops.get(op.inputs[-1])
        return op is not None and plain_name(op.name).removesuffix("_like") in ("zero", "zeros", "new_zeros")

    def _on_read(self, op: Op, leaf: int) -> None:
        flow, grad, is_none = self._flow, self._grads[leaf], op.value_kind == "nothing"
        users = (flow.ops[key] for key in flow.users.get(op.id, ()))
        following = flow.ops.get(op.id + 1)
        if following and following.name == "zero_" and following.storage == op.storage:
            return
        if following and is_a(following.name, "reads none") and op.id not in flow.users:
            return  # as in `torch.zeros_like(p.grad)`
        if any(user.name in ("data", "detach_") and user.id not in flow.users for user in users):
            return
        is_empty = bool(grad.cleared_by) or (is_none and leaf not in self._filled)
        used_by = grad.last_update if grad.is_used and not grad.pending else None
        self.reads.append(GradRead(op, leaf, is_empty, grad.cleared_by, used_by, tuple(grad.pending)))
        is_a_test = self._code.is_compared(op.place.site) and op.id not in flow.users
        if not (is_none or is_a_test or op.place.clips):
            grad.is_handled = True
            for use in grad.pending:
                use.read.add(leaf)
