"""Two networks that are mixed up: a loss trains one, and the optimizer that steps after it holds the other."""

from collections.abc import Iterator
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass, OptimizerStep


class MixUp(NamedTuple):
    leaves: list[int]  # they get the loss's gradients, and no optimizer steps them
    backward: BackwardPass
    update: OptimizerStep
    are_alike: bool  # the optimizer holds a network with the very same shapes, as a target network has


def find(facts: Facts) -> Iterator[MixUp]:
    timeline, leaves = facts.timeline, facts.trace.leaves
    loose = {key for key, series in timeline.norms.items() if leaves[key].is_parameter and any(n for _, n in series)}
    loose -= timeline.held
    for update, before, loss in facts.turns.idle_steps:
        if (
            before
            and not loss
            and before.reached.isdisjoint(timeline.trained)
            and (own := sorted(before.reached & loose))
        ):
            are_alike = sorted(leaves[key].shape for key in own) == sorted(leaves[key].shape for key in update.held)
            # Else the optimizer's own network gets nothing from any loss, and what keeps it away is the cause.
            is_cut_off = all(map(facts.role.is_a_copy, own)) and _is_cut_off(facts, before, update)
            if (are_alike and not is_cut_off) or update.held & facts.grads.ever_updated:
                yield MixUp(own, before, update, are_alike)
                return
    stepping = {group[0].optimizer: group[0] for group in facts.turns.by_line}
    backward = facts.turns.pass_meant_for(loose) if loose and len(stepping) > 1 else None
    if backward is None:
        return
    # Of the steps that follow that pass, one whose parameters another optimizer has in its care already.
    following = facts.flow.pass_after(backward.id + 1)
    for update in facts.trace.optimizer_steps:
        is_next = backward.id < update.id and (following is None or update.id < following.id)
        others = (each for each in stepping.values() if each.optimizer != update.optimizer)
        if is_next and any(each.held <= update.held and _take_turns(facts, each, update) for each in others):
            yield MixUp(sorted(backward.reached & loose), backward, update, False)
            return


def _is_cut_off(facts: Facts, backward: BackwardPass, update: OptimizerStep) -> bool:
    """Whether values from the optimizer's network do go into this loss, other than as a copy's weights."""
    flow = facts.flow
    values = flow.upstream(backward.roots, lambda op: op.leaf is None and op.value_kind not in ("int", "bool"))
    return any(flow.cut.get(op.id, 0) & flow.mask(update.held) for op in values)


def _take_turns(facts: Facts, one: OptimizerStep, other: OptimizerStep) -> bool:
    """Unlike an optimizer that takes over from another for a later stage."""
    first, second = (
        [each.id for each in facts.trace.optimizer_steps if each.optimizer == key]
        for key in (one.optimizer, other.optimizer)
    )
    return first[0] < second[-1] and second[0] < first[-1]
