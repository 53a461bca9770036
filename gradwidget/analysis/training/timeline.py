"""The events of a cell, sorted and grouped: its operations, backward passes and updates."""

import bisect
from collections import Counter
from functools import cached_property

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Trace

# The first pass often differs from the second, and a loop may rotate through a few kinds of step.
FIRST_SAMPLES, LAST_SAMPLES = 2, 4
MOST_SAMPLES = 60  # each costs a search of its graph


class Timeline:
    def __init__(self, trace: Trace, flow: Dataflow) -> None:
        self._trace, self._flow = trace, flow
        self.completed = [each for each in trace.passes if each.accumulates and not each.failed]

    @cached_property
    def has_holes(self) -> bool:
        """Whether some of this cell's steps are missing from the log."""
        return any(moment > self._trace.since for moment in self._trace.untraced_starts)

    @cached_property
    def has_blind_spots(self) -> bool:
        """Whether a graph appeared in a traced step that no operation in the log made."""
        trace, customs = self._trace, {call.seq for call in self._trace.calls}
        for op in self.ops:
            if op.name == "input" and op.unseen_leaves and op.seqs[0] not in customs:
                backward = self._flow.pass_after(op.id)
                if backward and backward.traced and op.seqs[0] >= max(backward.previous_seq, trace.first_seq):
                    return True
        return trace.compiled or trace.threaded

    @cached_property
    def ops(self) -> list[Op]:
        """This cell's operations."""
        return [op for op in self._trace.ops.values() if op.id >= self._trace.since]

    @cached_property
    def uses(self) -> dict[int, list[Op]]:
        """For each leaf, the operations that computed something from it."""
        found: dict[int, list[Op]] = {}
        for op in self.ops:
            if op.leaf is None and not is_a(op.name, "handle") and not (op.writes and not op.requires_grad):
                for source in self._flow.operands(op):
                    if source.leaf is not None:
                        found.setdefault(source.leaf, []).append(op)
        return found

    @cached_property
    def reads(self) -> list[tuple[Op, Op]]:
        """Each read of a `.grad`, with the tensor that it was read from."""
        ops = self._trace.ops
        return [(op, ops[op.inputs[0]]) for op in self.ops if op.name == "grad" and op.inputs[0] in ops]

    @cached_property
    def leaf_writes(self) -> list[tuple[Op, int]]:
        """In-place changes of leaves, direct or through `.data` and views."""
        owners: dict[int, int] = {}
        found = []
        for op in self._trace.ops.values():
            if op.leaf is not None and op.storage:
                owners[op.storage] = op.leaf
            if op.writes and op.storage in owners and op.id >= self._trace.since:
                found.append((op, owners[op.storage]))
        return found

    @cached_property
    def updates(self) -> list[OptimizerStep]:
        """Optimizer steps, and hand-written ones: a leaf changed in place by something made from a gradient."""
        by_hand: dict[BackwardPass | None, tuple[Op, set[int]]] = {}
        for op, leaf in self.leaf_writes:
            if op.id in self._flow.from_gradient:
                by_hand.setdefault(self._flow.pass_before(op.id), (op, set()))[1].add(leaf)
        found = [
            OptimizerStep(op.id, op.place, earlier.iteration if earlier else 0, None, held := frozenset(leaves), held)
            for earlier, (op, leaves) in by_hand.items()
        ]
        return sorted([*self._trace.optimizer_steps, *found], key=lambda update: update.id)

    def update_after(self, backward: BackwardPass) -> OptimizerStep | None:
        at = bisect.bisect_left(self.updates, backward.id, key=lambda update: update.id)
        return self.updates[at] if at < len(self.updates) else None

    @cached_property
    def trained(self) -> frozenset[int]:
        """Leaves that some update holds."""
        return frozenset().union(*{update.held for update in self.updates})

    @cached_property
    def stepped(self) -> Counter[int | None]:
        """How many steps of each optimizer are in the log."""
        return Counter(each.optimizer for each in self._trace.optimizer_steps)

    @cached_property
    def had_grad(self) -> frozenset[int]:
        """Leaves that had a gradient at some update."""
        return frozenset().union(*{update.had_grad for update in self.updates})

    @cached_property
    def held(self) -> frozenset[int]:
        """Leaves that some optimizer holds, whether or not it stepped."""
        return self.trained.union(*(optimizer.held for optimizer in self._trace.optimizers.values()))

    @cached_property
    def hooked_values(self) -> set[int]:
        """Values whose gradient the user takes by a hook or by `retain_grad`."""
        return {key for op in self.ops if op.name in ("register_hook", "retain_grad") for key in op.inputs}

    @cached_property
    def by_line(self) -> list[list[BackwardPass]]:
        """All passes, grouped by the call that started them."""
        groups: dict[object, list[BackwardPass]] = {}
        for each in self._trace.passes:
            groups.setdefault((each.place.stack, each.accumulates), []).append(each)
        return list(groups.values())

    @cached_property
    def by_model(self) -> list[list[BackwardPass]]:
        """The same, and apart where one line trains several models, in turns or one after another."""
        found: list[list[BackwardPass]] = []
        for group in self.by_line:
            models: list[tuple[set[int], list[BackwardPass]]] = []
            for each in group:
                own = each.reached & self.trained or each.reached
                model = next((model for model in models[::-1] if not model[0].isdisjoint(own)), None)
                if model is None:
                    models.append(model := (set(), []))
                model[0].update(own)
                model[1].append(each)
            found += (passes for _, passes in models)
        return found

    @cached_property
    def empty_answers(self) -> list[BackwardPass]:
        """The first pass of each line of the user's at which `autograd.grad` never finds any of its inputs."""
        asking = (group for group in self.by_line if group[0].place.via in ("grad", "Tensor.backward"))
        empty = (
            group
            for group in asking
            if all(each.asked and not any(one.in_graph for one in each.asked) for each in group)
        )
        return [group[0] for group in empty if not group[0].failed and not self._flow.is_second_derivative(group[0])]

    @cached_property
    def samples(self) -> list[BackwardPass]:
        """A few traced passes of each line, latest first: enough for what does not change from step to step."""
        chosen: list[BackwardPass] = []
        for group in self.by_line:
            traced = [each for each in group if each.roots and not each.failed]
            chosen += {*traced[:FIRST_SAMPLES], *traced[-LAST_SAMPLES:], *[each for each in traced if each.flows][-1:]}
        return sorted(chosen, key=lambda each: -each.id)[:MOST_SAMPLES]

    @cached_property
    def norms(self) -> dict[int, list[tuple[BackwardPass, float]]]:
        found: dict[int, list[tuple[BackwardPass, float]]] = {}
        for each in self.completed:
            for leaf, norm in each.norms.items():
                found.setdefault(leaf, []).append((each, norm))
        return found

    @cached_property
    def reached(self) -> frozenset[int]:
        """Leaves that were in the graph of any pass."""
        return frozenset().union(*{each.reached for each in self._trace.passes})
