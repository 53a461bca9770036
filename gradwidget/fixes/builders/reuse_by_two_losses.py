"""For `graph-reused`: two losses share a tensor. What the optimizers do between them shows what each is for."""

from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.data.trace import BackwardPass, OptimizerStep
from gradwidget.fixes import order
from gradwidget.fixes.builders.saved_tensor_modified import forward_again
from gradwidget.fixes.builders.sharing import Sharing
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.engine import Repair
from gradwidget.source.code import text


def remedy(facts: Facts, found: SecondBackward, earlier: BackwardPass) -> tuple[str, Repair | None]:
    sharing, name, held = Sharing(facts, found), found.name, facts.timeline.held
    copy = f"`{name}.detach()`" if name.isidentifier() else "a detached copy"
    update = next((each for each in facts.timeline.updates if earlier.id < each.id < found.backward.id), None)
    if update is None:
        fix = "Add the losses and call backward once, or pass `retain_graph=True` to the first call: no weight changes "
        fix += f"between the two. If the first loss should not train what made this tensor, give it {copy}."
        return fix, partial(_retain, earlier)
    group = facts.names.group(sharing.leaves)
    clears = [each.leaves for each in facts.trace.zero_grads if earlier.id < each.id < found.backward.id]
    is_cleared = any(not sharing.leaves.isdisjoint(each) for each in clears)
    if sharing.leaves.isdisjoint(update.held):
        if is_cleared or sharing.leaves.isdisjoint(held):
            fix = f"Give the first loss {copy}: no step uses the gradients that it sends to {group}. Leave the second "
            return fix + "loss as it is.", partial(_detach_for, sharing, earlier, found.backward, name)
        fix = f"If the first loss should not train {group}, as a GAN's critic does not train its generator, give it "
        return fix + f"{copy}. If it should, add the losses and call backward once, before any step.", None
    others = (sharing.fresh_leaves - update.held) & held
    if others and sharing.leaves <= update.held:
        fix = f"Give the second loss {copy}, if it is meant to train only {facts.names.group(others)}. If it should "
        fix += f"train {group} too, compute it again after the step."
        is_anothers_turn = bool(clears) and not is_cleared
        return fix, partial(_detach_for, sharing, found.backward, earlier, name) if is_anothers_turn else None
    fix = f"Compute {sharing.name} again after the step, which has changed the weights that it came from."
    return fix, partial(_after_the_step, sharing, update)


def _retain(earlier: BackwardPass, edit: Editor) -> None:
    need(not earlier.retains)
    call = edit.call(earlier.place.site, "backward", "grad")
    need(earlier.place.via in ("Tensor.backward", "backward", "grad"))
    edit.set_argument(call, "retain_graph", "True", {"Tensor.backward": 1, "backward": 2, "grad": 3}[earlier.place.via])


def _detach_for(sharing: Sharing, backward: BackwardPass, other: BackwardPass, name: str, edit: Editor) -> None:
    """In the statements that compute this pass's loss from the shared tensor, and in no others."""
    need(len(sharing.shared) == 1 and name and sharing.taken_by(backward) == sharing.shared)
    shared, others = sharing.shared[0], sharing.only_in(other)
    for user in need([op for op in sharing.only_in(backward) if shared.id in edit.facts.flow.inputs[op.id]]):
        _, statement = order.side_by_side(edit, shared.place.stack, user.place.stack)
        need(not any(edit.frames.node_in(op.place.stack, statement) for op in others))
        for use in need(order.uses_of(name, statement)):
            if getattr(edit.code.parent(use), "attr", "") not in ("detach", "shape", "size", "data"):
                edit.replace(use, f"{text(use)}.detach()")


def _after_the_step(sharing: Sharing, update: OptimizerStep, edit: Editor) -> None:
    step, _ = order.side_by_side(edit, update.place.stack, sharing.backward.place.stack)
    forward_again(edit, sharing.backward, [*sharing.old, *(op for op in sharing.fresh if op.id < update.id)], step)
