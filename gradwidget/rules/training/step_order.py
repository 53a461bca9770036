import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gradwidget.data.trace import BackwardPass, OptimizerStep, ZeroGrad
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage

_ORDER = "Keep the order `zero_grad()`, `backward()`, `step()`."
_SYMPTOM = "The loop runs without error, and the weights do not learn as they should."
_REPEATED = 2  # what happens once may be a trial or a check; twice, it is part of a loop
_FEWEST_LATE = 3  # steps wasted at the end of a run, after which the sound ones before them do not count


def check(facts: Facts) -> Diagnoses:
    yield from _no_backward(facts)
    yield from _no_more_backward(facts)
    yield from _never_stepped(facts)
    yield from _thrown_away(facts)


def _no_backward(facts: Facts) -> Diagnoses:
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
        if has_unseen_grads or any(clear.replaced for clear in trace.zero_grads):
            continue
        name, later = f"`{facts.names.optimizer(key)}.step()`", timeline.completed[:1]
        yield Diagnosis(
            title=f"{name} runs before backward" if later else f"{name} runs, but backward never does",
            details="No backward pass has filled in `.grad` when the optimizer steps, so it has nothing to go by.",
            fix=f"Call `loss.backward()`, with its parentheses, before the step. {_ORDER}",
            site=updates[0].place.site,
            label="steps with no gradients",
            related=[(each.place.site, "comes too late") for each in later],
            symptom=_SYMPTOM,
            leaves=used,
        )


def _no_more_backward(facts: Facts) -> Diagnoses:
    trace, last = facts.trace, facts.timeline.completed[-1:]
    if not last or facts.failure or any(clear.replaced for clear in trace.zero_grads):
        return
    idle = _idle_at_the_end(trace.optimizer_steps)
    idle = [each for each in idle if each.id > last[0].id and each.iteration == trace.iterations]
    forward = (op for key in (idle[0].held if idle else ()) for op in facts.timeline.uses.get(key, [])[-1:])
    if len(idle) >= _FEWEST_LATE and any(op.requires_grad and op.id > idle[0].id for op in forward):
        yield Diagnosis(
            title=f"After step {facts.step.total:,}, `{facts.names.optimizer(idle[0].optimizer)}.step()` runs without "
            "a backward",
            details="The forward pass and the optimizer go on, but nothing fills in `.grad` any more.",
            fix=f"See which branch skips `backward()` from there on. {_ORDER}",
            site=idle[0].place.site,
            label="steps with no gradients",
            related=[(last[0].place.site, "no longer runs")],
            symptom=_SYMPTOM,
            step=facts.step.total + 1,
        )


def _idle_at_the_end(updates: Sequence[OptimizerStep]) -> list[OptimizerStep]:
    return list(itertools.takewhile(lambda update: not update.had_grad, reversed(updates)))[::-1]


def _never_stepped(facts: Facts) -> Diagnoses:
    trace, timeline = facts.trace, facts.timeline
    for key, optimizer in trace.optimizers.items() if not facts.failure else ():
        idle = optimizer.held - timeline.trained
        own = [each for each in timeline.completed if not idle.isdisjoint(each.reached)]
        if timeline.stepped[key] or len(own) < _REPEATED:
            continue
        zero_grads = [each for each in trace.zero_grads if not idle.isdisjoint(each.leaves)]
        by_itself = sum(each.optimizer == key for each in zero_grads)
        is_cleared_in_a_loop = len(zero_grads) >= _REPEATED
        # It has a part in this loop, and is not left over from an earlier cell.
        is_in_use = by_itself >= _REPEATED or bool(optimizer.made and (is_cleared_in_a_loop or len(own) > _REPEATED))
        dedicated = [each for each in own if _serves_no_one_else(facts, each)]
        is_training = is_in_use or is_cleared_in_a_loop or bool(zero_grads and timeline.updates)
        # Two optimizers for one loss: this one is cleared at every pass but perhaps the last, and only the other steps.
        is_forgotten = is_in_use and bool(timeline.updates) and by_itself >= len(own) - 1
        if not (is_forgotten or (is_training and len(dedicated) >= _REPEATED)):
            continue
        name, leaves = facts.names.optimizer(key), sorted(idle & timeline.reached)
        last = (dedicated or own)[-1]
        yield Diagnosis(
            title=f"`{name}.step()` is never called",
            details=f"{len(dedicated or own)} backward passes compute gradients for {facts.names.group(leaves)}, "
            "and nothing uses them.",
            fix=f"Call `{name}.step()`, with its parentheses, after backward. {_ORDER}",
            site=last.place.site,
            label="no step follows this",
            related=[(zero_grads[-1].place.site if zero_grads else None, "wipes the unused gradients")],
            symptom=_SYMPTOM,
            leaves=leaves,
        )


def _serves_no_one_else(facts: Facts, backward: BackwardPass) -> bool:
    """A critic that only passes gradients on has no such pass."""
    use = facts.grads.uses[backward]
    return not (use.updated or use.read) and bool(use.wiped or facts.timeline.trained.isdisjoint(backward.reached))


class Waste(NamedTuple):
    """A backward line whose gradients are cleared before a step can use them."""

    backward: BackwardPass
    zero_grad: ZeroGrad
    leaves: list[int]
    updates: list[OptimizerStep]  # of those leaves
    wasted: int  # passes
    used: int


def _thrown_away(facts: Facts) -> Diagnoses:
    for group in facts.timeline.by_line:
        passes = [each for each in group if each in facts.grads.uses and each.traced]
        if waste := _waste_in(facts, passes):
            first, last = waste.updates[0], waste.updates[-1]
            is_early = first.id < passes[0].id and not first.had_grad
            describe = _step_too_early if is_early else _steps_end if last.id < waste.backward.id else _wiped_too_early
            yield replace(describe(facts, waste), leaves=waste.leaves, symptom=_SYMPTOM)
            return


def _waste_in(facts: Facts, passes: list[BackwardPass]) -> Waste | None:
    uses, timeline = facts.grads.uses, facts.timeline
    wasted = {each: clear for each in passes if (clear := _wiped_by(facts, each))}
    settled = [each for each in passes if each in wasted or uses[each].updated or uses[each].read]
    if len({wasted.get(each) for each in settled[-_FEWEST_LATE:]} - {None}) == _FEWEST_LATE:
        settled = [each for each in settled if each.id >= next(iter(wasted)).id]  # it may have begun late
    steps = facts.trace.optimizer_steps
    is_starved = any(each.held.isdisjoint(facts.grads.ever_updated) or not each.had_grad for each in steps)
    # A loop that skips a bad batch now and then wastes a few passes on purpose, but not half of them.
    if not wasted or 2 * len(wasted) < len(settled) or (len(wasted) < _REPEATED and not is_starved):
        return None
    site, _ = Counter(clear.place.site for clear in wasted.values()).most_common(1)[0]
    backward, clear = next(pair for pair in wasted.items() if pair[1].place.site == site)
    leaves = [key for key, each in uses[backward].wiped.items() if each is clear and key in timeline.trained]
    updates = [each for each in timeline.updates if not each.held.isdisjoint(leaves)]
    return Waste(backward, clear, leaves, updates, len(wasted), len(settled) - len(wasted)) if updates else None


def _wiped_too_early(facts: Facts, waste: Waste) -> Diagnosis:
    following = next(each for each in waste.updates if each.id > waste.backward.id)
    first = min([waste.backward.iteration, *(each.iteration for each in _idle_at_the_end(waste.updates))])
    return Diagnosis(
        title="`zero_grad` wipes the gradients before the step can use them",
        details=_account(facts, waste)
        + f" Only {waste.used} of {waste.used + waste.wasted} passes count." * (waste.used > 0),
        fix="To add up several batches, call `zero_grad()` once for each step, not once for each batch."
        if waste.used > 0
        else f"Move `zero_grad()` above backward, or below the step. {_ORDER}",
        site=waste.zero_grad.place.site,
        label="wipes gradients that no step has used",
        related=[(waste.backward.place.site, "computes them"), (following.place.site, "steps without them")],
        step=facts.step(first or waste.backward),
    )


def _step_too_early(facts: Facts, waste: Waste) -> Diagnosis:
    return Diagnosis(
        title="The optimizer steps before backward, so it never sees a gradient",
        details=_account(facts, waste),
        fix=f"Move the step below backward. {_ORDER}",
        site=waste.updates[0].place.site,
        label="steps with no gradients",
        related=[(waste.backward.place.site, "comes too late"), (waste.zero_grad.place.site, "wipes them unused")],
        step=facts.step(waste.backward),
    )


def _steps_end(facts: Facts, waste: Waste) -> Diagnosis:
    last = waste.updates[-1]
    start, before = waste.backward.iteration, facts.flow.pass_before(waste.backward.id)
    start -= bool(before and before.iteration == start - 1 and before.id > last.id)
    step = facts.step(start - (start in facts.trace.unusual_iterations))  # it is missed only at the next backward
    return Diagnosis(
        title=f"From step {step:,} on, `{facts.names.optimizer(last.optimizer)}` no longer steps",
        details=_account(facts, waste),
        fix="See which branch skips the step from there on. If training is over, leave the loop.",
        site=last.place.site,
        label="no longer runs",
        related=[(waste.backward.place.site, "still computes gradients"), (waste.zero_grad.place.site, "wipes them")],
        step=step,
    )


def _account(facts: Facts, waste: Waste) -> str:
    return f"Backward computes gradients for {facts.names.group(waste.leaves)}, and they are cleared before any step."


def _wiped_by(facts: Facts, backward: BackwardPass) -> ZeroGrad | None:
    """The clear that threw away all that a pass computed for an optimizer, with nothing else made of the pass."""
    use, trained = facts.grads.uses[backward], facts.timeline.trained
    wiped = [clear for key, clear in use.wiped.items() if key in trained]
    if not wiped:
        return None
    # A pass can serve another purpose, unless the optimizer is left with nothing at all.
    following = facts.timeline.update_after(backward)
    steps_idle = following is not None and not following.had_grad and not following.held.isdisjoint(use.wiped)
    is_starved = steps_idle or facts.timeline.had_grad.isdisjoint(use.wiped)
    if not is_starved and (use.read or backward.creates_graph or _has_other_reader(facts, backward)):
        return None
    if not use.updated:
        return wiped[0]
    # One of several optimizers: wasted only if no other pass ever feeds it, unlike a GAN's critic.
    return wiped[0] if facts.grads.ever_updated.isdisjoint(use.wiped) else None


def _has_other_reader(facts: Facts, backward: BackwardPass) -> bool:
    """Hooks and retained gradients make use of a pass without touching any leaf's `.grad`."""
    graph = {op.id for op in facts.flow.in_graph(backward.roots)} if facts.timeline.hooked_values else set()
    return not graph.isdisjoint(facts.timeline.hooked_values)


RULE = Rule(
    code="step-order",
    stage=Stage.LOOP,
    check=check,
    summary="`zero_grad`, `backward` and `step` are in an order that throws the gradients away, or one is missing.",
    why="The three calls talk to each other only through `.grad`: backward adds to it, `step` reads it and `zero_grad` "
    "wipes it. A step that finds no gradient does nothing, and does not say so.",
    rule_of_thumb="Every step: `zero_grad()`, `backward()`, `step()`.",
    explains=["grad-read-at-wrong-time"],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
      +     opt.zero_grad()
            net(x).square().mean().backward()
      -     opt.zero_grad()
            opt.step()
    """,
)
