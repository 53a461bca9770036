"""Leaves that get gradients which no optimizer uses, and how they came to be left out."""

from __future__ import annotations

from typing import Literal

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op

Why = Literal["rebuilt", "container", "unwrapped", "replaced", "later", "left out", "fixed"]


def find(facts: Facts) -> tuple[dict[int, Why], list[int]]:
    """The stranded leaves, and the stale ones: those that an optimizer steps on though nothing uses them."""
    trace, timeline = facts.trace, facts.timeline
    if not trace.optimizer_steps:
        return {}, []
    unoptimized = [
        key
        for key, series in timeline.norms.items()
        if key not in timeline.held and key not in timeline.moving_averages and key not in timeline.grad_sources
        if any(norm for _, norm in series) and series[0][0].id < trace.optimizer_steps[-1].id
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
    if any(clear.replaced and not clear.leaves.isdisjoint(idle) for clear in trace.zero_grads):
        return []  # gradients that are assigned by hand need no backward pass
    return [key for key in idle if key not in facts.missing_grads.uses and not trace.final.get(key)]


def _why(facts: Facts, key: int, stale: list[int]) -> Why | None:
    trace, timeline, names = facts.trace, facts.timeline, facts.names
    leaf, root = trace.leaves[key], names.root(key)
    if _stands_on_a_cut(facts, key) or (not leaf.is_parameter and _is_input(facts, key)):
        return None
    made_in_loop = leaf.born > timeline.completed[0].id or (leaf.made is not None and leaf.made.module is not None)
    if leaf.is_parameter and made_in_loop and len(timeline.norms[key]) == 1 and not leaf.name:
        return "rebuilt" if leaf.made else None
    trained_roots = {names.root(each) for each in timeline.trained} - {None}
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
    return "fixed" if _is_fixed_on_purpose(facts, key, trained_roots) else "left out"


def _stands_on_a_cut(facts: Facts, key: int) -> bool:
    """Such a leaf is that cut's business."""
    leaves = facts.trace.leaves
    forced = (each.forced.leaf for each in facts.blocked if each.forced and each.forced.leaf)
    return any(leaves[other].made == leaves[key].made for other in forced)


def _is_input(facts: Facts, key: int) -> bool:
    """A plain tensor whose gradient is looked at, that is new at every step, or that is used as a batch is."""
    trace, timeline, leaf = facts.trace, facts.timeline, facts.trace.leaves[key]
    asked = any(op.leaf == key for backward in timeline.samples for op in facts.flow.asked_by(backward))
    read = any(source.leaf == key and "clip_grad" not in op.place.via for op, source in timeline.reads)
    if asked or read or (len(timeline.norms[key]) == 1 and (trace.iterations > 1 or not leaf.name)):
        return True

    def takes_a_batch(op: Op) -> bool:
        keeps_rows = len(leaf.shape) > 1 and (op.shape[:1] == leaf.shape[:1] or op.name == "__getitem__")
        return keeps_rows or is_a(op.name, "loss") or (op.place.module is not None and bool(op.place.via))

    return leaf.module is None and any(map(takes_a_batch, facts.missing_grads.uses.get(key, [])))


def _is_fixed_on_purpose(facts: Facts, key: int, trained_roots: set[int | None]) -> bool:
    """A model that only passes gradients on: in eval mode, a critic of what is trained, or under an input's search."""
    names = facts.names
    lineage = names.lineage(facts.trace.leaves[key].module)
    if not lineage:
        return False
    is_apart = lineage[-1] not in trained_roots
    modes = [dict(op.place.calls) for op in facts.missing_grads.uses.get(key, []) if op.requires_grad]
    put_in_eval_mode = modes and all(
        each.get(lineage[0]) is False and (is_apart or each.get(lineage[-1], True)) for each in modes
    )
    if not trained_roots or put_in_eval_mode:
        return True
    if not is_apart:
        return False
    family = [each for each in facts.timeline.norms if names.root(each) == lineage[-1]]
    if all(len(facts.trace.leaves[each].shape) < 2 for each in family):
        return False  # no network, but a loss with a few weights of its own
    uses = [op for each in family for op in facts.missing_grads.uses.get(each, [])]
    trained = facts.flow.mask(facts.timeline.trained)
    judging = [op for op in uses if facts.flow.live[op.id] & trained]
    return bool(judging) and (len(judging) < len(uses) or not _is_compared_with_data(facts, max(judging)))


def _is_compared_with_data(facts: Facts, last_use: Op) -> bool:
    """A decoder's output is set against targets; a critic's is the score itself, or is set against a constant."""
    flow, waiting, visited = facts.flow, [last_use.id], set()
    while waiting:
        users = [key for key in flow.users.get(waiting.pop(), ()) if key not in visited and flow.live[key]]
        visited.update(users)
        waiting += users
        for other in (operand for key in users for operand in facts.operands(flow.ops[key])):
            is_data = not other.requires_grad and other.leaf is None and not is_a(other.name, "constant")
            if is_data and other.shape[:1] == last_use.shape[:1]:
                return True
    return False
