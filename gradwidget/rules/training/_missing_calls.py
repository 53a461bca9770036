"""For `step-order`: a backward or a step that does not come when it should."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gradwidget.analysis.training import lost_rounds
from gradwidget.analysis.training.turns import REPEATED
from gradwidget.data.trace import BackwardPass, OptimizerStep, Site
from gradwidget.fixes.builders.step_order import call_backward, step_below_backward, step_it, waiting_loss
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Spot, Stage
from gradwidget.source.frames import Frames

ORDER = "Keep the order `zero_grad()`, `backward()`, `step()`."
SYMPTOM = "The loop runs without error, and the weights do not learn as they should."
_UNUSED = "Backward computes gradients for {} again and again, and nothing uses them."
FEWEST_LATE = 3  # steps wasted at the end of a run, after which the sound ones before them do not count


def no_backward(facts: Facts) -> Diagnoses:
    trace, timeline = facts.trace, facts.timeline
    if facts.failure or any(each.had_grad for each in timeline.updates if each.optimizer is None):
        return
    for key, optimizer in trace.optimizers.items():
        updates = [each for each in trace.optimizer_steps if each.optimizer == key]
        used = [leaf for leaf in optimizer.held if leaf in facts.timeline.uses and trace.leaves[leaf].trainable]
        if not updates or not used or any(each.accumulates for each in trace.passes if each.id < updates[-1].id):
            continue
        # A single step on gradients that an earlier cell left, or a loop that merely starts with an idle step.
        if (len(updates) == 1 and updates[0].had_grad and not trace.zero_grads) or (
            timeline.completed and len(updates) > 1
        ):
            continue
        has_unseen_grads = not trace.passes and not trace.final and any(each.had_grad for each in updates)
        if has_unseen_grads or facts.grads.assigned:
            continue
        name, later = f"`{facts.names.optimizer(key)}.step()`", timeline.completed[:1]
        yield Diagnosis(
            title=f"{name} runs before backward" if later else f"{name} runs, but backward never does",
            details="No backward pass has filled in `.grad` when the optimizer steps, so it has nothing to go by.",
            fix=f"Move the step below backward. {ORDER}" if later else _call_backward(facts, updates[0]),
            patch=partial(step_below_backward, updates[0], later[0]) if later else partial(call_backward, updates[0]),
            site=updates[0].place.site,
            label="steps with no gradients",
            related=[(each.place.site, "comes too late") for each in later],
            symptom=SYMPTOM,
            leaves=used,
        )


def no_backward_in_its_turn(facts: Facts) -> Diagnoses:
    seen: set[Site | None] = set()  # several optimizers may wait for one loss, or one line may step several
    for update, _, loss in facts.turns.idle_steps:
        if loss is None or not facts.timeline.completed or not seen.isdisjoint((loss.place.site, update.place.site)):
            continue
        seen |= {loss.place.site, update.place.site}
        name, following = f"`{facts.names.optimizer(update.optimizer)}.step()`", facts.flow.pass_after(update.id)
        late = following if following and any(op is loss for op in facts.flow.in_graph(following.roots)) else None
        value, leaves = (
            f"`{facts.names.value(loss)}`",
            facts.flow.leaves(facts.flow.live[loss.id] & facts.flow.mask(update.held)),
        )
        yield Diagnosis(
            title=f"{name} runs before backward" if late else f"{name} runs with no backward before it",
            details=f"{value} is computed from {facts.names.group(leaves)}, but no backward pass has gone through it "
            "when the optimizer steps, so the step has no gradient to go by.",
            fix=f"Move the step below backward. {ORDER}" if late else _call_backward(facts, update),
            patch=partial(step_below_backward, update, late) if late else partial(call_backward, update),
            site=update.place.site,
            label="steps with no gradients",
            related=[(late.place.site, "comes too late") if late else (loss.place.site, "never backpropagated")],
            symptom=SYMPTOM,
            leaves=sorted(update.held),
            reason="its optimizer steps with no backward before it",
            spot=Spot(late),
            stage=Stage.SETUP,  # the cuts that keep the other losses from these parameters are meant to
        )


def _call_backward(facts: Facts, update: OptimizerStep) -> str:
    loss = waiting_loss(facts, update)
    name = facts.names.value(loss) if loss else ""
    call = f"`{name}.backward()`" if name.isidentifier() else "`.backward()` on the loss"
    return f"Call {call}, with its parentheses, before the step. {ORDER}"


def no_more_backward(facts: Facts) -> Diagnoses:
    trace, last = facts.trace, facts.timeline.completed[-1:]
    if not last or facts.failure or facts.grads.assigned:
        return
    idle = idle_at_the_end(trace.optimizer_steps)
    idle = [each for each in idle if each.id > last[0].id and each.iteration == trace.iterations]
    forward = (op for key in (idle[0].held if idle else ()) for op in facts.timeline.uses.get(key, [])[-1:])
    if len(idle) >= FEWEST_LATE and any(op.requires_grad and op.id > idle[0].id for op in forward):
        yield Diagnosis(
            title=f"After step {facts.step.total:,}, `{facts.names.optimizer(idle[0].optimizer)}.step()` runs without "
            "a backward",
            details="The forward pass and the optimizer go on, but nothing fills in `.grad` any more.",
            fix=f"See which branch skips `backward()` from there on. {ORDER}",
            site=idle[0].place.site,
            label="steps with no gradients",
            related=[(last[0].place.site, "no longer runs")],
            symptom=SYMPTOM,
            step=facts.step.total + 1,
        )


def outside_the_loop(facts: Facts) -> Diagnoses:
    """The loop over the batches computes a loss for each, and only the last one is backpropagated, below the loop."""
    lost = lost_rounds.find(facts)
    if lost is None or len(lost.losses) < lost.begun / 2 or lost.error or not facts.timeline.updates:
        return
    loss, frames = lost.losses[0], Frames(facts.code)
    is_tested = any(op.name == "__bool__" for op in facts.flow.downstream([loss.id], lambda op: op.leaf is None))
    if not is_tested and set(frames.loops(loss.place.stack)) - set(frames.loops(lost.backward.place.stack)):
        yield Diagnosis(
            title="Backward stands below the loop that computes the loss, so only the last batch of each round counts",
            details=f"The loss was computed {lost.begun:,} times in the traced steps, and backward went through "
            f"{lost.finished:,} of those. The other batches taught the model nothing.",
            fix=f"Indent `backward()` and `step()`, so that they run for every batch. {ORDER}",
            site=lost.backward.place.site,
            label="runs once, after the loop has ended",
            related=[(loss.place.site, "computed for every batch")],
            symptom=SYMPTOM,
            concerns=lost.backward.reached,
            spot=Spot(lost.backward),
        )


def idle_at_the_end(updates: Sequence[OptimizerStep]) -> list[OptimizerStep]:
    return list(itertools.takewhile(lambda update: not update.had_grad, reversed(updates)))[::-1]


def never_stepped(facts: Facts) -> Diagnoses:
    """One line may serve several optimizers, as in `for net, opt in zip(nets, optimizers)`."""
    by_line: dict[tuple[Site, ...], Diagnosis] = {}
    for each in _each_never_stepped(facts):
        first = by_line.setdefault(tuple(each.sites), each)
        if first is not each:
            first = replace(first, leaves=sorted({*first.leaves, *each.leaves}))
            first = replace(first, details=_UNUSED.format(facts.names.group(first.leaves)))
    return iter(by_line.values())


def _each_never_stepped(facts: Facts) -> Diagnoses:
    trace, timeline = facts.trace, facts.timeline
    for key, optimizer in trace.optimizers.items() if not facts.failure else ():
        by_itself = sum(each.optimizer == key for each in trace.zero_grads)
        idle = optimizer.held - timeline.trained or (optimizer.held if by_itself >= REPEATED else frozenset())
        own = [each for each in timeline.completed if not idle.isdisjoint(each.reached)]
        if timeline.stepped[key] or len(own) < REPEATED:
            continue
        zero_grads = [each for each in trace.zero_grads if not idle.isdisjoint(each.leaves)]
        is_cleared_in_a_loop = len(zero_grads) >= REPEATED
        # It has a part in this loop, and is not left over from an earlier cell.
        is_in_use = by_itself >= REPEATED or bool(optimizer.made and (is_cleared_in_a_loop or len(own) > REPEATED))
        dedicated = [each for each in own if _serves_no_one_else(facts, each)]
        is_training = is_in_use or is_cleared_in_a_loop or bool(zero_grads and timeline.updates)
        # Other optimizers step. This one's gradients are cleared in every round but perhaps the last, and never used.
        rounds = len({each.iteration for each in own})
        is_cleared = max(by_itself, len(zero_grads) * _has_a_stand_in(facts)) >= rounds - 1
        is_forgotten = is_in_use and bool(timeline.updates) and is_cleared and idle.isdisjoint(timeline.trained)
        if not (is_forgotten or (is_training and len(dedicated) >= REPEATED)):
            continue
        name, leaves = facts.names.optimizer(key), sorted(idle & timeline.reached)
        last = dedicated[-1] if dedicated else facts.turns.pass_meant_for(idle) or own[-1]
        following = timeline.update_after(last) if not dedicated else None
        yield Diagnosis(
            title=f"`{name}.step()` is never called",
            details=_UNUSED.format(facts.names.group(leaves)),
            fix=f"Make the step after this backward `{name}.step()`: it steps another optimizer a second time. {ORDER}"
            if following and _has_a_stand_in(facts)
            else f"Call `{name}.step()`, with its parentheses, after backward. {ORDER}",
            patch=partial(step_it, key, last, timeline.update_after(last)),
            site=last.place.site,
            label=f"no step of `{name}` follows this",
            related=[
                (following.place.site if following else None, "steps another optimizer"),
                (zero_grads[-1].place.site if zero_grads else None, "wipes the unused gradients"),
            ],
            spot=Spot(last),
            may_start_later=facts.is_cut_short and facts.pending.will_call([name.rpartition(".")[2]], "step"),
            symptom=SYMPTOM,
            leaves=leaves,
        )


def _has_a_stand_in(facts: Facts) -> bool:
    """Whether one optimizer steps on two lines of a round, as it does when it is named in another's place."""
    rounds = [{(each.optimizer, each.iteration) for each in group} for group in facts.turns.by_line]
    return any(len(one & other) >= REPEATED for one, other in itertools.combinations(rounds, 2))


def never_updated_by_hand(facts: Facts) -> Diagnoses:
    """A loop that updates and clears its tensors one by one, and only clears one of them."""
    timeline, uses = facts.timeline, facts.grads.uses.values()
    if facts.trace.optimizer_steps or len(timeline.updates) < REPEATED:
        return
    read = {key for use in uses for key in use.read}
    wiped = [(key, use.backward, clear) for use in uses if use.updated for key, clear in use.wiped.items()]
    idle = [
        each for each in wiped if each[0] not in timeline.trained and each[0] not in read and len(each[2].leaves) == 1
    ]
    counts = Counter(key for key, _, _ in idle if not facts.trace.leaves[key].is_parameter)
    if leaves := [key for key, count in counts.items() if count >= REPEATED]:
        _, backward, clear = next(each for each in idle if each[0] == leaves[0])
        group = facts.names.group(leaves)
        yield Diagnosis(
            title=f"The loop never updates {group}",
            details=f"In every step, backward computes a gradient for {group}, and it is cleared without being read.",
            fix=f"Update {group} as you update {facts.names.group(timeline.trained)}, before the gradient is cleared.",
            site=backward.place.site,
            label=f"no update of {group} follows this",
            related=[(timeline.updates[0].place.site, "updates the others"), (clear.place.site, "wipes it unused")],
            symptom=SYMPTOM,
            leaves=leaves,
        )


def _serves_no_one_else(facts: Facts, backward: BackwardPass) -> bool:
    """A critic that only passes gradients on has no such pass."""
    use = facts.grads.uses[backward]
    return not (use.updated or use.read) and bool(use.wiped or facts.timeline.trained.isdisjoint(backward.reached))
