"""For `learning-rate-too-low`: a schedule whose lengths do not fit the run."""

from dataclasses import replace
from functools import partial

from gradwidget.data.settings import Scheduler
from gradwidget.data.trace import Site
from gradwidget.data.wording import counted, number
from gradwidget.fixes.builders.learning_rate_too_low import lengthen, step_after_each_update
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Stage
from gradwidget.rules._learning import SYMPTOM
from gradwidget.rules._settings import at_setting, setting
from gradwidget.source import readings

SELDOM = 3  # updates for each step of a schedule


def check(facts: Facts) -> Diagnoses:
    for scheduler in facts.trace.schedulers:
        trainings = [each for each in facts.trainings if each.optimizer == scheduler.optimizer]
        is_alone = sum(each.optimizer == scheduler.optimizer for each in facts.trace.schedulers) == 1
        if not trainings or not is_alone:
            continue
        plan, done = setting(facts, "planned steps", trainings[0].first), trainings[0].steps
        planned = int(plan.value) if plan and isinstance(plan.value, (int, float)) else None
        found = _by_the_epoch(facts, scheduler, done, planned) or _long_warm_up(facts, scheduler, done, planned)
        if found := found or _too_short(facts, scheduler, planned or done):
            yield replace(found, symptom=SYMPTOM, concerns=trainings[0].held, stage=Stage.OPTIMIZER)


def _made(facts: Facts, scheduler: Scheduler) -> Site | None:
    found = None if scheduler.made else readings.scheduler(facts, scheduler.optimizer)
    return scheduler.made.site if scheduler.made else facts.code.site(found.built) if found else None


def _by_the_epoch(facts: Facts, scheduler: Scheduler, done: int, planned: int | None) -> Diagnosis | None:
    interval, length = setting(facts, "schedule interval"), scheduler.length or scheduler.warm_up
    if interval and isinstance(interval.value, int) and interval.value > 0 and planned:
        calls, updates = int(interval.value), planned
    else:
        calls, updates = (scheduler.calls, done) if scheduler.calls > 1 and not facts.is_cut_short else (done, done)
    if not length or updates < SELDOM * calls or length < SELDOM * calls:
        return None
    diagnosis = Diagnosis(
        title="A schedule that counts updates is stepped only once an epoch",
        details=f"It is laid out for {counted(length, 'step')}, and it takes {calls:,} in a run of "
        f"{counted(updates, 'update')}. So the rate never leaves the start of the schedule.",
        fix='Return the scheduler with `"interval": "step"`. Lightning steps it once an epoch unless you do.'
        if interval
        else "Call the scheduler's `step()` after each `step()` of the optimizer.",
        site=scheduler.stepped.site if scheduler.stepped else None,
        label="runs once an epoch",
        related=[(_made(facts, scheduler), "the schedule")],
        patch=partial(step_after_each_update, scheduler),
    )
    return at_setting(facts, diagnosis, interval) if interval else diagnosis


def _long_warm_up(facts: Facts, scheduler: Scheduler, done: int, planned: int | None) -> Diagnosis | None:
    warm_up, length = scheduler.warm_up, planned or scheduler.length
    if not warm_up or scheduler.calls >= warm_up:
        return None
    if length is None or length >= warm_up:
        return Diagnosis(
            title=f"The run ended inside its warm-up, after {scheduler.calls:,} of {counted(warm_up, 'step')}",
            details=f"The rate had reached {scheduler.calls / warm_up:.0%} of {number(scheduler.rate)}, so the loss "
            "cannot show yet whether that rate suits the model.",
            fix="Nothing, if this was a short trial. To judge the rate, let it make more steps.",
            site=_made(facts, scheduler) if planned is None else None,
            label="the schedule",
            severity="note",
        )
    diagnosis = Diagnosis(
        title=f"The warm-up takes {counted(warm_up, 'step')}, and the whole run only {length:,}",
        details="The run ends inside the warm-up, so the rate never gets beyond "
        f"{length / warm_up:.0%} of {number(scheduler.rate)}.",
        fix=f"Warm up for about a tenth of the run, which is {counted(length // 10, 'step')}.",
        site=_made(facts, scheduler),
        label="sets the warm-up",
        severity="warning" if warm_up >= 2 * length else "note",
    )
    found = setting(facts, "warm-up")
    return at_setting(facts, diagnosis, found, str(length // 10)) if found and found.value == warm_up else diagnosis


def _too_short(facts: Facts, scheduler: Scheduler, steps: int) -> Diagnosis | None:
    """A schedule of transformers ends at 0, and stays there or starts again."""
    rates = [rate for each in facts.trainings if each.optimizer == scheduler.optimizer for rate in each.point_rates]
    is_at_every_step = scheduler.calls >= 0.9 * facts.step.total - scheduler.first_step - 1
    if not scheduler.length or scheduler.warm_up is None or steps < 2 * scheduler.length or not is_at_every_step:
        return None
    if scheduler.calls > scheduler.length + 1 and any(rates[-2:]):
        return None
    return Diagnosis(
        title=f"The schedule ends after {counted(scheduler.length, 'step')}, and the run has {steps:,}",
        details=f"From step {scheduler.length + 1:,} on, the rate is 0, so most of the run changes nothing.",
        fix="Give the schedule the steps of the whole run: the updates in one epoch times the number of epochs.",
        site=_made(facts, scheduler),
        label="sets the length of the schedule",
        patch=None if facts.is_cut_short else partial(lengthen, _made(facts, scheduler), scheduler.length, steps),
    )
