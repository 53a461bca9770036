"""Trainable leaves that get no gradient, and why: cut off, dropped, or never used."""

import itertools
from dataclasses import dataclass
from functools import cached_property

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.names import Names
from gradwidget.analysis.training.grad_history import GradHistory
from gradwidget.analysis.training.roles import Role, Roles
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.analysis.training.turns import Turns
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Trace

FEWEST_IDLE_STEPS = 3  # one or two steps with no gradient can be the work of an odd batch
PAUSE_FACTOR = 2  # an expert rests now and then, so a rest counts as the end only if it is far longer than any before
LIBRARY_DEPTH = 3  # a layer, its block and the head that holds it; what is further out may only wrap the user's model
COLLECTIONS = ("ModuleList", "ModuleDict")


@dataclass
class Unused:
    leaves: list[int]
    first_use: Op | None  # None: never called
    dropped: Op | None  # the last value made from them
    intended: bool


class MissingGrads:
    def __init__(
        self,
        trace: Trace,
        flow: Dataflow,
        timeline: Timeline,
        cuts: Cuts,
        names: Names,
        role: Roles,
        grads: GradHistory,
        turns: Turns,
    ) -> None:
        self._grads, self._turns = grads, turns
        self._trace, self._flow, self._timeline, self._cuts, self._names = trace, flow, timeline, cuts, names
        self._role, self._passes = role, [each for each in timeline.samples if each.accumulates]

    @cached_property
    def in_view(self) -> list[int]:
        """The leaves of the models that the cell used, and other leaves that it used."""
        trace, names = self._trace, self._names
        roots = {names.root(key) for key in trace.used_leaves}
        roots |= {names.lineage(key)[-1] for key in trace.called_modules}
        held = self._timeline.held | self._timeline.reached
        return [
            key
            for key, leaf in trace.leaves.items()
            if key in trace.used_leaves or (leaf.module and names.root(key) in roots)
            if not leaf.gone or key in held or key in self._timeline.uses  # not a layer replaced before any use
        ]

    @cached_property
    def without_grad(self) -> list[int]:
        trace, timeline = self._trace, self._timeline
        fed = timeline.had_grad
        in_graph = frozenset().union(*{each.reached for each in trace.passes if each.accumulates})
        found = []
        for key in self.in_view:
            norms = [norm for _, norm in timeline.norms.get(key, ())]
            if not trace.leaves[key].trainable or any(norms) or key in self._grads.assigned:
                continue
            if trace.final.get(key) and (key in fed or timeline.has_holes):
                continue
            # `autograd.grad` leaves `.grad` alone, which starves a leaf only if an optimizer is waiting for it.
            asked_only = key in timeline.reached and (key not in timeline.trained or key in fed)
            if norms or not (key in in_graph or asked_only):
                found.append(key)
        return found

    @cached_property
    def blocked(self) -> list[BlockedGradient]:
        if not self._passes:
            return []
        found = self._explain(self.without_grad, self._passes)
        for update, before, loss in self._turns.idle_steps:  # their gradients come only from another network's turn
            leaves = sorted((update.held & self._timeline.norms.keys()) - self._grads.ever_updated)
            found += self._explain(leaves, [before]) if before and before.roots and not loss else []
        for update, leaves in self._stopped.items():
            later = [each for each in self._passes if each.id > update.id]
            for each in self._explain(leaves, later):
                each.iteration = update.iteration
                found.append(each)
        for first, leaves in self._flattened.items():
            for each in self._explain(leaves, [each for each in self._passes if each.id >= first.id]):
                if each.cut.kind == "discrete":
                    each.iteration = first.iteration
                    found.append(each)
        # `weight_norm` and its kin make new parameters from one that they then throw away, and that so has no name.
        return [each for each in found if not each.intended or any(self._trace.leaves[key].name for key in each.leaves)]

    @cached_property
    def unused(self) -> list[Unused]:
        if not self._timeline.completed:
            return []
        explained = {leaf for each in self.blocked for leaf in each.leaves} | self._timeline.reached
        leaves = [key for key in self.without_grad if key not in explained]
        leaves = [key for key in leaves if self._trace.leaves[key].is_parameter or key in self._timeline.trained]
        groups: dict[object, Unused] = {}
        for key, (first_use, dropped) in self._dead_ends(leaves).items():
            intended = self._role(key) is not Role.LEARNER or self._may_idle(key, first_use)
            place = dropped.place.site if dropped else self._names.root(key)
            groups.setdefault((place, intended), Unused([], first_use, dropped, intended)).leaves.append(key)
        return sorted(groups.values(), key=lambda each: (each.intended, each.dropped is None))

    @cached_property
    def retired(self) -> dict[int, list[int]]:
        """Leaves that left the graph for good part of the way through, though not by a cut; by that iteration."""
        cut = {leaf for each in self.blocked for leaf in each.leaves}
        found = {}
        for update, keys in self._stopped.items():
            later = {each.reached for each in self._timeline.completed if each.id > update.id}
            if later and (left := set(keys).difference(cut, *later)):
                found[update.iteration] = sorted(left)
        return found

    def _explain(self, leaves: list[int], passes: list[BackwardPass]) -> list[BlockedGradient]:
        flow, found = self._flow, []
        wanted = [key for key in leaves if self._role(key) is Role.LEARNER]
        for group, intended in ((wanted, False), (list(set(leaves) - set(wanted)), True)):
            left = flow.mask(group)
            for backward in sorted(passes, key=lambda each: (not self._precedes_update(each, group), not each.flows)):
                for root in backward.roots:  # a way round the cut, whatever then becomes of the gradient
                    left &= ~flow.live.get(root, 0)
                cuts = self._cuts.between(backward.roots, left) if left else []
                for cut in cuts:
                    if cut.mask & left and cut.kind != "update":
                        mask, left = cut.mask & left, left & ~cut.mask
                        found.append(self._blocked_by(cut, cuts, mask, backward, intended))
        return found

    def _blocked_by(
        self, cut: Cut, cuts: list[Cut], mask: int, backward: BackwardPass, intended: bool
    ) -> BlockedGradient:
        flow = self._flow
        behind = {op.id for op in flow.upstream(cut.ops, lambda op: bool(flow.lost[op.id] & mask))}
        others = [other for other in cuts if other.op.id not in behind and other.mask & mask]
        others = [other for other in others if other.carries_values or not cut.carries_values]
        forced = self._cuts.forced_flag(cut, backward.roots)
        harmless = intended or self._is_deliberate(cut, backward, mask)
        return BlockedGradient(cut, "silent", flow.leaves(mask), backward, others, forced, intended=harmless)

    def _precedes_update(self, backward: BackwardPass, leaves: list[int]) -> bool:
        """Of a GAN's two passes, the one that the generator's optimizer follows is the generator's."""
        following = self._timeline.update_after(backward)
        return following is not None and not following.held.isdisjoint(leaves)

    @cached_property
    def _stopped(self) -> dict[OptimizerStep, list[int]]:
        """Leaves that had gradients and then, from some update on, never again; by that update."""
        since: dict[int, OptimizerStep] = {}
        idle: dict[int, int] = {}
        longest: dict[int, int] = {}
        for update in self._trace.optimizer_steps:
            for key in update.held if update.had_grad is not update.held or idle else ():
                if key in update.had_grad:
                    longest[key] = max(longest.get(key, 0), idle.pop(key, 0))
                    since.pop(key, None)
                else:
                    since.setdefault(key, update)
                    idle[key] = idle.get(key, 0) + 1
        found: dict[OptimizerStep, list[int]] = {}
        for key, update in since.items():
            had_one = any(each.id < update.id and norm for each, norm in self._timeline.norms.get(key, ()))
            had_one = had_one and not self._trace.final.get(key)  # else it came back in a step that was not traced
            if (
                had_one
                and self._trace.leaves[key].trainable
                and idle[key] >= FEWEST_IDLE_STEPS + PAUSE_FACTOR * longest.get(key, 0)
            ):
                found.setdefault(update, []).append(key)
        return found

    @cached_property
    def _flattened(self) -> dict[BackwardPass, list[int]]:
        """Leaves whose gradients are exactly zero from some pass on, as behind a `round` that is switched on late."""
        found: dict[BackwardPass, list[int]] = {}
        for key, series in self._timeline.norms.items():
            zeros = list(itertools.takewhile(lambda entry: entry[1] == 0, reversed(series)))
            is_for_good = FEWEST_IDLE_STEPS <= len(zeros) < len(series) and not self._trace.final.get(key)
            if is_for_good and key in self._timeline.trained:
                found.setdefault(zeros[-1][0], []).append(key)
        return found

    def _is_deliberate(self, cut: Cut, backward: BackwardPass, mask: int) -> bool:
        """With no optimizer to go by: a copy of weights, or a whole other model that only supplies targets."""
        flow, names, leaves = self._flow, self._names, self._flow.leaves(mask)
        if self._timeline.held.intersection(leaves):
            return False
        path = [
            op for op in flow.upstream(backward.roots, lambda op: bool(flow.lost[op.id] & mask)) if op.id >= cut.op.id
        ]
        copied = all(flow.ops[key].leaf is not None for key in flow.inputs[cut.op.id]) and cut.op.place.module is None
        if copied and any(op.leaf is not None and self._trace.leaves[op.leaf].is_parameter for op in path):
            return True
        if {names.root(key) for key in leaves} & ({names.root(key) for key in backward.reached} - {None}):
            return False
        joins = min((op for op in path if flow.live[op.id]), default=None)
        if joins is None or joins.leaf is not None or (cut.kind == "discrete" and cut.carries_values):
            return False
        return not any(flow.ops[key].leaf is not None for key in flow.inputs[joins.id]) and bool(names.root(leaves[0]))

    def _dead_ends(self, leaves: list[int]) -> dict[int, tuple[Op | None, Op | None]]:
        flow = self._flow
        ends: dict[int, tuple[Op | None, Op | None]] = dict.fromkeys(leaves, (None, None))
        mask = flow.mask(leaves)
        last_pass = max((each.id for each in self._passes if each.flows), default=0)  # it makes the better picture
        uses = self._timeline.uses
        if any(uses[key][0].id > last_pass for key in leaves if key in uses):  # it joined late
            last_pass = max((each.id for each in self._passes), default=0)
        for op in self._timeline.ops if mask else ():
            if op.id < last_pass and op.leaf is None and op.requires_grad and flow.live[op.id] & mask:
                if not any(flow.live[user] for user in flow.users.get(op.id, ())):
                    for key in flow.leaves(flow.live[op.id] & mask):
                        ends[key] = (ends[key][0] or op, op)
                for source in op.inputs:
                    leaf = flow.ops[source].leaf if source in flow.ops else None
                    if leaf is not None and leaf in ends:
                        ends[leaf] = (op, ends[leaf][1])
        return ends

    def _may_idle(self, key: int, first_use: Op | None) -> bool:
        trace, names = self._trace, self._names
        lineage = names.lineage(trace.leaves[key].module)
        if any(trace.modules[module].from_library for module in lineage[:LIBRARY_DEPTH]):
            return True  # a library model's spare head
        if first_use is not None:
            return False
        if self._is_switched_off(key):
            return True
        if key not in self._timeline.held and key not in self._role.inspected:
            # With no optimizer, using one part of a model says nothing about its other parts.
            owners = {trace.leaves[each].module for each in self._timeline.reached}
            if not any(module in trace.called_modules or module in owners for module in lineage):
                called = [names.lineage(each) for each in trace.called_modules]
                if not any(set(each) & set(lineage) for each in called):
                    return True
        # One of several like modules, of which different ones run from step to step: experts, or heads.
        kinds = {(trace.modules[module].parent, trace.modules[module].kind) for module in lineage}
        return any(
            (trace.modules[module].parent, trace.modules[module].kind) in kinds
            and trace.modules[module].parent is not None
            and trace.modules[trace.modules[module].parent or 0].kind in COLLECTIONS
            for other in self._coming_and_going
            for module in names.lineage(trace.leaves[other].module)
            if module not in lineage
        )

    def _is_switched_off(self, key: int) -> bool:
        """Its model learns without it, and another model of the same class uses it: two settings are compared."""
        root, users = self._names.root(key), self._learning_by_place
        if root is None or self._trace.modules[root].kind in (*COLLECTIONS, "Sequential"):
            return False
        return bool(users.get(self._place_in_model(key), set()) - {root}) and any(
            root in each for each in users.values()
        )

    @cached_property
    def _learning_by_place(self) -> dict[object, set[int | None]]:
        found: dict[object, set[int | None]] = {}
        for key in self._timeline.reached:
            found.setdefault(self._place_in_model(key), set()).add(self._names.root(key))
        return found

    def _place_in_model(self, key: int) -> object:
        leaf = self._trace.leaves[key]
        modules = [self._trace.modules[each] for each in self._names.lineage(leaf.module)]
        return (leaf.attribute, *((each.kind, each.attribute) for each in modules))

    @cached_property
    def _coming_and_going(self) -> set[int]:
        found: set[int] = set()
        for group in self._timeline.by_line:
            sets = {each.reached for each in group if not each.failed}
            found |= frozenset().union(*sets) - frozenset.intersection(*sets) if sets else set()
        return found
