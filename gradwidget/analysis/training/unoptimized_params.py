"""Leaves that get gradients which no optimizer uses, and how they came to be left out."""

from typing import Literal

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.training.roles import Role

Why = Literal["rebuilt", "container", "unwrapped", "replaced", "later", "left out", "fixed"]


def find(facts: Facts) -> tuple[dict[int, Why], list[int]]:
    """Those leaves, and the stale ones: those that an optimizer steps on though nothing uses them."""
    trace, timeline = facts.trace, facts.timeline
    if not trace.optimizer_steps:
        return {}, []
    unoptimized = [
        key
        for key, series in timeline.norms.items()
        if key not in timeline.held and facts.role(key) is not Role.HELPER
        if any(norm for _, norm in series) and series[0][0].id < trace.optimizer_steps[-1].id
        if not (trace.leaves[key].gone and series[-1][0].id < min(trace.optimizers))  # a trial before the training
    ]
    stale = _stale(facts)
    if stale:  # the right optimizer exists, and the wrong one is stepped
        unoptimized += (timeline.held - timeline.trained) & timeline.norms.keys()
    reasons = {key: why for key in unoptimized if (why := _why(facts, key, stale))}
    replaced = {facts.names.root(key) for key, why in reasons.items() if why == "replaced"} - {None}
    for key, why in reasons.items():
        if why == "left out" and facts.names.root(key) in replaced:
            reasons[key] = "replaced"
    return reasons, stale


def _stale(facts: Facts) -> list[int]:
    trace, timeline = facts.trace, facts.timeline
    idle = [key for key in timeline.trained - timeline.reached if trace.leaves[key].trainable]
    if not facts.grads.assigned.isdisjoint(idle):
        return []  # gradients that are assigned by hand need no backward pass
    return [key for key in idle if key not in facts.timeline.uses and not trace.final.get(key)]


def _why(facts: Facts, key: int, stale: list[int]) -> Why | None:
    trace, timeline, names = facts.trace, facts.timeline, facts.names
    leaf, root = trace.leaves[key], names.root(key)
    if _stands_on_a_cut(facts, key) or facts.role(key) is Role.INPUT:
        return None
    made_in_loop = leaf.born > timeline.completed[0].id or (leaf.made is not None and leaf.made.module is not None)
    if leaf.is_parameter and made_in_loop and len(timeline.norms[key]) == 1 and not leaf.name:
        return "rebuilt" if leaf.made else None
    trained_roots = facts.role.trained_models
    if root in trained_roots:
        registered = all(trace.modules[module].registered for module in names.lineage(leaf.module))
        if not registered or (leaf.is_parameter and not leaf.registered):
            return "container"
        if not leaf.is_parameter:
            return "unwrapped"
    if any(trace.leaves[each].shape[1:] == leaf.shape[1:] and names.root(each) != root for each in stale):
        return "replaced"
    built = [each for each, optimizer in trace.optimizers.items() if timeline.stepped[each] and optimizer.made]
    joined_unseen = timeline.has_holes and leaf.born > trace.optimizer_steps[0].id and leaf.registered
    if ((leaf.made and built and leaf.born > max(built)) or joined_unseen) and root in trained_roots:
        return "later"
    return "fixed" if facts.role(key) is Role.FIXED else "left out"


def _stands_on_a_cut(facts: Facts, key: int) -> bool:
    """Such a leaf is that cut's business."""
    leaves = facts.trace.leaves
    forced = (each.forced.leaf for each in facts.blocked if each.forced and each.forced.leaf)
    return any(leaves[other].made == leaves[key].made for other in forced)
