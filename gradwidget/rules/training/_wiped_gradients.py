"""For `step-order`: gradients that are cleared before a step can use them."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gradwidget.analysis.training.turns import REPEATED
from gradwidget.data.trace import BackwardPass, OptimizerStep, Place, ZeroGrad
from gradwidget.fixes.builders.step_order import clear_before_backward, step_below_backward
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts
from gradwidget.rules.training._missing_calls import FEWEST_LATE, ORDER, SYMPTOM, idle_at_the_end


class Waste(NamedTuple):
    """A backward line whose gradients are cleared before a step can use them."""

    backward: BackwardPass
    zero_grad: ZeroGrad
    leaves: list[int]
    updates: list[OptimizerStep]  # of those leaves
    wasted: int  # passes
    used: int


def thrown_away(facts: Facts, explained: set[Place]) -> Diagnoses:
    for group in facts.timeline.by_line:
        passes = [each for each in group if each in facts.grads.uses and each.traced]
        if group[0].place in explained:
            continue
        if waste := _waste_in(facts, passes):
            first, last = waste.updates[0], waste.updates[-1]
            is_early = first.id < group[0].id and not first.had_grad
            describe = _step_too_early if is_early else _steps_end if last.id < waste.backward.id else _wiped_too_early
            yield replace(describe(facts, waste), leaves=waste.leaves, symptom=SYMPTOM)
            return


def _waste_in(facts: Facts, passes: list[BackwardPass]) -> Waste | None:
    uses, timeline = facts.grads.uses, facts.timeline
    wasted = {each: clear for each in passes if (clear := _wiped_by(facts, each))}
    settled = [each for each in passes if each in wasted or uses[each].updated or uses[each].read]
    if len({wasted.get(each) for each in settled[-FEWEST_LATE:]} - {None}) == FEWEST_LATE:
        settled = [each for each in settled if each.id >= next(iter(wasted)).id]  # it may have begun late
    steps = facts.trace.optimizer_steps
    is_starved = any(each.held.isdisjoint(facts.grads.ever_updated) or not each.had_grad for each in steps)
    # A loop that skips a bad batch now and then wastes a few passes on purpose, but not half of them.
    if not wasted or 2 * len(wasted) < len(settled) or (len(wasted) < REPEATED and not is_starved):
        return None
    site, _ = Counter(clear.place.site for clear in wasted.values()).most_common(1)[0]
    backward, clear = next(pair for pair in wasted.items() if pair[1].place.site == site)
    leaves = [key for key, each in uses[backward].wiped.items() if each is clear and key in timeline.trained]
    updates = [each for each in timeline.updates if not each.held.isdisjoint(leaves)]
    return Waste(backward, clear, leaves, updates, len(wasted), len(settled) - len(wasted)) if updates else None


def _wiped_too_early(facts: Facts, waste: Waste) -> Diagnosis:
    following = next(each for each in waste.updates if each.id > waste.backward.id)
    first = min([waste.backward.iteration, *(each.iteration for each in idle_at_the_end(waste.updates))])
    return Diagnosis(
        title="`zero_grad` wipes the gradients before the step can use them",
        details=_account(facts, waste)
        + f" Only {waste.used} of {waste.used + waste.wasted} passes count." * (waste.used > 0),
        fix="To add up several batches, call `zero_grad()` once for each step, not once for each batch."
        if waste.used > 0
        else f"Move `zero_grad()` above backward, or below the step. {ORDER}",
        patch=partial(clear_before_backward, waste.zero_grad, waste.backward, following),
        site=waste.zero_grad.place.site,
        label="wipes gradients that no step has used",
        related=[(waste.backward.place.site, "computes them"), (following.place.site, "steps without them")],
        step=facts.step(first or waste.backward),
    )


def _step_too_early(facts: Facts, waste: Waste) -> Diagnosis:
    return Diagnosis(
        title="The optimizer steps before backward, so it never sees a gradient",
        details=_account(facts, waste),
        fix=f"Move the step below backward. {ORDER}",
        patch=partial(step_below_backward, waste.updates[0], waste.backward),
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
    # One of several optimizers: wasted only if no other pass is there to feed it, as one is for a GAN's critic.
    lines = [group for group in facts.timeline.by_line if not group[0].reached.isdisjoint(use.wiped)]
    return wiped[0] if len(lines) == 1 and facts.grads.ever_updated.isdisjoint(use.wiped) else None


def _has_other_reader(facts: Facts, backward: BackwardPass) -> bool:
    """Hooks and retained gradients make use of a pass without touching any leaf's `.grad`."""
    graph = {op.id for op in facts.flow.in_graph(backward.roots)} if facts.timeline.hooked_values else set()
    return not graph.isdisjoint(facts.timeline.hooked_values)
