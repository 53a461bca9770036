import math
from dataclasses import replace
from functools import partial

from gradwidget.analysis.learning.course import ENOUGH_STEPS, NEAR
from gradwidget.analysis.learning.progress import Movement, Training
from gradwidget.data.experiments import Sweep
from gradwidget.data.wording import counted, number
from gradwidget.fixes.builders.learning_rate_too_low import step_once_an_epoch, step_the_warm_up
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import SYMPTOM, course, once_for_each_line, rate_site, updater
from gradwidget.rules.update import _rates, _schedules
from gradwidget.source import readings
from gradwidget.source.frames import Frames

STILL = 1e-3  # of the size of the weights, in all steps together: too little to change what a model computes
FEW_STEPS = 5  # are enough where the weights move a hundred times less even than that
NEW_WEIGHT = 0.1  # about the size that the weights of a new layer have
COLLAPSED = 1e-3  # of the highest rate
SOUND_GRADIENT = 1e-3  # of the size of the weights. Below it, even a rate of 1 would hardly move them.


def check(facts: Facts) -> Diagnoses:
    if scheduled := list(_schedules.check(facts)):
        return once_for_each_line(scheduled)
    return once_for_each_line(
        _diagnose(facts, each) or _measured(facts, each) or _idle_group(facts, each) for each in facts.trainings
    )


def _measured(facts: Facts, training: Training) -> Diagnosis | None:
    found = None if training.is_warming_up else _rates.measured(facts, training, "low")
    return found and _rates.with_the_sweep(facts, training, found, is_too_high=False)


def _is_adam(facts: Facts, training: Training) -> bool:
    return training.optimizer is not None and "Adam" in facts.trace.optimizers[training.optimizer].kind


def _idle_group(facts: Facts, training: Training) -> Diagnosis | None:
    """Only a note, since a rate of 0 is also a way to freeze a part."""
    if not _rates.has_idle_group(facts, training):
        return None
    group = facts.names.group(leaves := training.idle_group)
    return Diagnosis(
        title=f"The learning rate of {group} is 0",
        details=f"One parameter group of {updater(facts, training)} has the rate 0 in every step, so its gradients "
        "are computed and change nothing.",
        fix="Give that group a positive rate. If it should stay fixed, say so with `.requires_grad_(False)`.",
        site=rate_site(facts, training),
        label="sets the rate",
        severity="note",
        concerns=leaves,
    )


def _diagnose(facts: Facts, training: Training) -> Diagnosis | None:
    moved = training.overall
    if moved is None or training.is_warming_up:
        return None
    if moved.gradient < SOUND_GRADIENT / (100 if _is_adam(facts, training) else 1):
        return None  # it is the gradient that is too small, even for Adam, which divides by its size
    diagnosis = (collapsed := _collapsed(facts, training)) or _too_small(facts, training, moved)
    if diagnosis:
        diagnosis = replace(diagnosis, symptom=SYMPTOM, concerns=training.held).adding(f" {course(training)}")
        if _rates.is_one_of_a_sweep(facts, training):
            diagnosis = replace(diagnosis, severity="note")
    if diagnosis is None or collapsed:
        return diagnosis
    sweep = _rates.outcome(facts, Sweep, training)
    if sweep and sweep.curve.own and not min(map(sweep.loss, sweep.curve.rates)) < NEAR * sweep.curve.start:
        return None  # no other rate does better
    return _rates.with_the_sweep(facts, training, diagnosis, is_too_high=False)


def _too_small(facts: Facts, training: Training, moved: Movement) -> Diagnosis | None:
    rates, steps = training.every_rate, training.steps
    is_scheduled = training.optimizer is not None and facts.trace.optimizers[training.optimizer].is_scheduled
    is_zero = bool(rates) and not any(rates) and moved.overall == 0
    if moved.overall == math.inf:  # from all zeros
        moved = moved._replace(overall=moved.distance / NEW_WEIGHT, largest=0)
    is_still = moved.overall < STILL and moved.largest < 10 * STILL
    if facts.is_cut_short and facts.pending.rate_may_rise(training):
        return None
    if is_scheduled:  # the rate may be about to rise
        is_evident = is_still and steps >= ENOUGH_STEPS
    else:
        is_evident = (is_zero and steps > 1) or (
            is_still and steps >= (FEW_STEPS if moved.overall < STILL / 100 else ENOUGH_STEPS)
        )
    if not is_evident or (not is_zero and not _has_far_to_go(facts, training)):
        return None
    name = updater(facts, training)
    rate = f", {number(max(rates))}," if rates else ""
    schedules = [each for each in facts.trace.schedulers if each.optimizer == training.optimizer]
    is_held_down = is_scheduled and not any(0 < each.rate <= 2 * max(rates, default=0) for each in schedules)
    is_unstepped = is_held_down and not any(each.calls for each in schedules)
    if is_unstepped:
        fix = "A scheduler has set this rate. Call its `step()`, as often as its settings assume."
    elif is_held_down:
        fix = (
            f"The schedule keeps the rate far below {number(schedules[0].rate)}, the optimizer's own. Check the length "
            "of any warm-up, and that a function for `LambdaLR` returns a factor and not a rate."
        )
    elif not is_scheduled and (made := facts.trace.optimizers.get(training.optimizer or 0)) and made.has_own_schedule:
        fix = (
            "Raise the rate where it is last set. A write to `param_groups` or the optimizer's `load_state_dict` "
            "replaces the rate that the optimizer was built with."
        )
    elif is_zero:
        fix = "Give it a positive rate."
    else:
        fix = "Raise the learning rate tenfold, and again until the loss falls."
    scheduler = readings.scheduler(facts, training.optimizer) if is_held_down else None
    by = "did not move at all" if moved.overall == 0 else f"moved by about {number(moved.distance)} each"
    return Diagnosis(
        title=f"The learning rate of {name} is 0"
        if is_zero
        else f"The learning rate of {name}{rate} is too low to move the weights",
        details=f"The gradients are sound, but over the whole run the weights {by}.",
        fix=fix,
        site=facts.code.site(scheduler.built) if scheduler else rate_site(facts, training),
        label="sets the rate",
        related=[(training.updates[0].place.site, "changes next to nothing")],
        patch=partial(step_the_warm_up, scheduler.built, training.updates[0]) if scheduler and is_unstepped else None,
    )


def _has_far_to_go(facts: Facts, training: Training) -> bool:
    """A model that has been trained before may be polished at a tiny rate."""
    return training.starts_untrained if training.chance is None else training.is_at_chance


def _collapsed(facts: Facts, training: Training) -> Diagnosis | None:
    """The rate fell to nothing in the first half of the run, and stayed there."""
    rates = training.rates
    peak = max((rate for _, rate in rates), default=0)
    last_alive = max((at for at, (_, rate) in enumerate(rates) if rate > COLLAPSED * peak), default=len(rates))
    if last_alive + 1 >= len(rates) or training.has_learned:
        return None
    update, rate = rates[last_alive + 1]
    wasted = facts.step(training.last) - update.step
    if wasted < max(ENOUGH_STEPS, training.steps / 2) or not (training.chance or training.starts_untrained):
        return None
    scheduler = readings.scheduler(facts, training.optimizer)
    call = scheduler.steps[-1] if scheduler and scheduler.steps else None
    is_on_plateau = call is not None and bool(call.args)  # such a schedule follows the loss, and does not stop it
    if not training.is_at_chance and (is_on_plateau or not _is_still_steep(training)):
        return None
    site, loops = facts.code.site(call) if call else None, Frames(facts.code).loops(update.place.stack)
    is_in_inner_loop = call is not None and len(loops) > 1 and loops[0] in facts.code.ancestors(call)
    advice = "Lower it less steeply or less often."
    if is_in_inner_loop:
        advice = "If the schedule is counted in epochs, call its `step()` once after each epoch, not after each batch."
    return Diagnosis(
        title=f"The learning rate of {updater(facts, training)} has fallen from {number(peak)} to {number(rate)} by "
        f"step {update.step:,}",
        details=f"The {counted(wasted, 'step')} after that change next to nothing.",
        fix=advice,
        site=site or rate_site(facts, training),
        label="lowers the rate" if site else "sets the first rate",
        related=[
            (facts.code.site(scheduler.built) if scheduler else None, "the schedule"),
            (update.place.site, "changes next to nothing"),
        ],
        step=update.step,
        patch=partial(step_once_an_epoch, call, update.step) if call and is_in_inner_loop else None,
    )


def _is_still_steep(training: Training) -> bool:
    """At the best fit that noisy data allow, the gradient is far smaller than at the start."""
    first, last = (math.hypot(*each.norms.values()) for each in (training.passes[0], training.passes[-1]))
    return last > first / 3


RULE = Rule(
    code="learning-rate-too-low",
    group="update",
    stage=Stage.PROGRESS,
    check=check,
    summary="The learning rate is zero, or so small that the weights stay where they are.",
    why="An update is the gradient times the learning rate. A rate that suits Adam or a pretrained model is often a "
    "thousand times too small for plain SGD, and a scheduler lowers it at every call of its `step()`.",
    rule_of_thumb='Print `optimizer.param_groups[0]["lr"]` beside the loss.',
    example="""
        net, x = nn.Linear(1, 1), torch.linspace(-1, 1, 20)[:, None]
      - opt = torch.optim.Adam(net.parameters(), lr=1e-9)
      + opt = torch.optim.Adam(net.parameters(), lr=0.001)
        for _ in range(30):
            opt.zero_grad()
            (net(x) - 5 * x - 3).square().mean().backward()
            opt.step()
    """,
)
