from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass, OptimizerStep, ZeroGrad
from gradwidget.rules._base import Diagnosis, Rule, Stage

_ORDER = "Keep the order `zero_grad()`, `backward()`, `step()`."
_SYMPTOM = "The loop runs without error, and the weights do not learn as they should."
_FEWEST_LATE = 3  # steps wasted at the end of a run, after which the sound ones before them do not count


def check(facts: Facts) -> Iterator[Diagnosis]:
    yield from _no_backward(facts)
    yield from _no_more_backward(facts)
    yield from _never_stepped(facts)
    yield from _thrown_away(facts)


def _no_backward(facts: Facts) -> Iterator[Diagnosis]:
    trace, timeline = facts.trace, facts.timeline
    if facts.failure or any(each.had_grad for each in timeline.updates if each.optimizer is None):
        return
    for key, optimizer in trace.optimizers.items():
        updates = [each for each in trace.optimizer_steps if each.optimizer == key]
        used = [leaf for leaf in optimizer.held if leaf in facts.missing_grads.uses and trace.leaves[leaf].trainable]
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


def _no_more_backward(facts: Facts) -> Iterator[Diagnosis]:
    trace, last = facts.trace, facts.timeline.completed[-1:]
    if not last or facts.failure or any(clear.replaced for clear in trace.zero_grads):
        return
    idle = [
        each
        for each in _idle_at_the_end(trace.optimizer_steps)
        if each.id > last[0].id and each.iteration == trace.iterations
    ]
    forward = (op for key in (idle[0].held if idle else ()) for op in facts.missing_grads.uses.get(key, [])[-1:])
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


def _never_stepped(facts: Facts) -> Iterator[Diagnosis]:
    trace, timeline = facts.trace, facts.timeline
    for key, optimizer in trace.optimizers.items() if not facts.failure else ():
        idle = optimizer.held - timeline.trained
        own = [each for each in timeline.completed if not idle.isdisjoint(each.reached)]
        zero_grads = [each for each in trace.zero_grads if not idle.isdisjoint(each.leaves)]
        dedicated = [each for each in own if _serves_no_one_else(facts, each)]
        own_zero_grads = sum(each.optimizer == key for each in zero_grads)
        is_tended = own_zero_grads > 1 or bool(optimizer.made and (len(zero_grads) > 1 or len(own) > 2))
        computed_in_vain = len(dedicated) > 1 and (is_tended or len(zero_grads) > (0 if timeline.updates else 1))
        # Two optimizers for one loss: this one is cleared with the other, and its gradients are then left lying.
        forgotten = is_tended and bool(timeline.updates) and own_zero_grads >= len(own) - 1
        if timeline.stepped[key] or len(own) < 2 or not (computed_in_vain or forgotten):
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
    use = facts.timeline.grad_uses[backward]
    return not (use.updated or use.read) and bool(use.wiped or facts.timeline.trained.isdisjoint(backward.reached))


def _thrown_away(facts: Facts) -> Iterator[Diagnosis]:
    timeline = facts.timeline
    for group in timeline.by_line:
        passes = [each for each in group if each in timeline.grad_uses and each.traced]
        wasted = {each: clear for each in passes if (clear := _wiped_by(facts, each))}
        settled = [
            each
            for each in passes
            if each in wasted or timeline.grad_uses[each].updated or timeline.grad_uses[each].read
        ]
        if len({wasted.get(each) for each in settled[-_FEWEST_LATE:]} - {None}) == _FEWEST_LATE:
            settled = [each for each in settled if each.id >= next(iter(wasted)).id]  # it may have begun late
        starved = any(
            each.held.isdisjoint(timeline.ever_updated) or not each.had_grad for each in facts.trace.optimizer_steps
        )
        if not wasted or 2 * len(wasted) < len(settled) or (len(wasted) < 2 and not starved):
            continue
        site, _ = Counter(clear.place.site for clear in wasted.values()).most_common(1)[0]
        backward, clear = next(pair for pair in wasted.items() if pair[1].place.site == site)
        leaves = [
            key for key, each in timeline.grad_uses[backward].wiped.items() if each is clear and key in timeline.trained
        ]
        updates = [each for each in timeline.updates if not each.held.isdisjoint(leaves)]
        if not updates:
            continue
        following = next((each for each in updates if each.id > backward.id), updates[0])
        diagnosis = Diagnosis(
            title="`zero_grad` wipes the gradients before the step can use them",
            details=f"Backward computes gradients for {facts.names.group(leaves)}, and they are cleared before any "
            "step.",
            fix=f"Move `zero_grad()` above backward, or below the step. {_ORDER}",
            site=site,
            label="wipes gradients that no step has used",
            related=[(backward.place.site, "computes them"), (following.place.site, "steps without them")],
            symptom=_SYMPTOM,
            step=facts.step(
                min([backward.iteration, *(each.iteration for each in _idle_at_the_end(updates))]) or backward
            ),
            leaves=leaves,
        )
        if updates[0].id < passes[0].id and not updates[0].had_grad:
            diagnosis.title = "The optimizer steps before backward, so it never sees a gradient"
            diagnosis.fix = f"Move the step below backward. {_ORDER}"
            diagnosis.site, diagnosis.label = updates[0].place.site, "steps with no gradients"
            diagnosis.related = [(backward.place.site, "comes too late"), (site, "wipes them before the next step")]
        elif updates[-1].id < backward.id:
            name = facts.names.optimizer(following.optimizer)
            diagnosis.step = _first_without_update(facts, backward, updates[-1])
            diagnosis.title = f"From step {diagnosis.step:,} on, `{name}` no longer steps"
            diagnosis.fix = "See which branch skips the step from there on. If training is over, leave the loop."
            diagnosis.site, diagnosis.label = updates[-1].place.site, "no longer runs"
            diagnosis.related = [(backward.place.site, "still computes gradients"), (site, "wipes them unused")]
        elif len(wasted) < len(settled):
            diagnosis.details += f" Only {len(settled) - len(wasted)} of {len(settled)} passes count."
            diagnosis.fix = "To add up several batches, call `zero_grad()` once for each step, not once for each batch."
        yield diagnosis
        return


def _first_without_update(facts: Facts, wasted: BackwardPass, last: OptimizerStep) -> int:
    before = facts.flow.pass_before(wasted.id)
    step = (
        before.iteration
        if before and before.iteration == wasted.iteration - 1 and before.id > last.id
        else wasted.iteration
    )
    return facts.step(step - (step in facts.trace.unusual_iterations))


def _wiped_by(facts: Facts, backward: BackwardPass) -> ZeroGrad | None:
    """The clear that threw away all that a pass computed for an optimizer, with nothing else made of the pass."""
    use, trained = facts.timeline.grad_uses[backward], facts.timeline.trained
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
    return wiped[0] if facts.timeline.ever_updated.isdisjoint(use.wiped) else None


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
    broken="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
            net(x).square().mean().backward()
            opt.zero_grad()
            opt.step()
    """,
    repaired="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(3):
            opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    """,
)
