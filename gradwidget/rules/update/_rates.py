"""What the rules about the learning rate share."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

from gradwidget.analysis.learning.course import Course
from gradwidget.analysis.learning.progress import Training
from gradwidget.analysis.learning.rates import may_be_to_blame
from gradwidget.data.experiments import Outcome, Sweep
from gradwidget.data.wording import number
from gradwidget.fixes.builders.rate import set_rate
from gradwidget.rules._base import Diagnosis, Facts, Stage
from gradwidget.rules._learning import SYMPTOM, course, rate_site, updater
from gradwidget.source import rates

Kind = TypeVar("Kind", bound=Outcome)
LITTLE = 0.25  # of what a good rate gains
STUCK = 0.05  # of its fall; a loss that falls faster may only need more steps
FAR = 10  # times; a rate that is closer to a good one is a matter of tuning


def outcome(facts: Facts, kind: type[Kind], training: Course) -> Kind | None:
    passes = {each.id for each in training.passes}
    return next((each for each in facts.trace.experiments if isinstance(each, kind) and each.backward in passes), None)


def better_rate(sweep: Sweep | None) -> float | None:
    """One at which the copies learned, where at the run's own they hardly did."""
    if sweep is None or (advised := sweep.curve.advised) is None:
        return None
    gain = sweep.level - sweep.loss(advised)
    return advised if sweep.level - sweep.loss(sweep.curve.own) < LITTLE * gain else None


def measured(facts: Facts, training: Training, too: str) -> Diagnosis | None:
    """Where only the experiment points at the rate. A higher one can memorise noise, so it must help on new batches."""
    sweep = outcome(facts, Sweep, training)
    is_doubted = any(training in each.trainings and may_be_to_blame(facts, each) for each in facts.histories)
    if not sweep or not is_doubted or not (better := better_rate(sweep)):
        return None
    own, start = sweep.curve.own, sweep.curve.start
    is_stuck = sweep.is_held_out and start - sweep.loss(own) < STUCK * (start - sweep.loss(better))
    if not (own >= FAR * better if too == "high" else FAR * own < better and is_stuck):
        return None
    return Diagnosis(
        title=f"The learning rate of {updater(facts, training)}, {number(own)}, is too {too}: the model learns at "
        f"{better:g}",
        details=course(training),
        fix="",
        site=rate_site(facts, training),
        label="sets the rate",
        severity="note" if is_one_of_a_sweep(facts, training) else "warning",
        symptom=SYMPTOM,
        concerns=training.held,
        stage=Stage.PROGRESS,
    )


def with_the_sweep(facts: Facts, training: Training, diagnosis: Diagnosis, is_too_high: bool) -> Diagnosis:
    """With the loss at each rate that was tried, and the advice to use one that worked."""
    if (sweep := outcome(facts, Sweep, training)) is None:
        return diagnosis
    diagnosis = replace(diagnosis, rate_curve=sweep.curve).adding(f" {sweep.text}")
    own, better = sweep.curve.own, better_rate(sweep)
    if better is None or (better < own) != is_too_high:
        return diagnosis
    optimizer = facts.trace.optimizers.get(training.optimizer or 0)
    is_scheduled = optimizer and (optimizer.is_scheduled or optimizer.has_own_schedule)
    if (written := rates.written(facts, training, own)) is None:
        if is_scheduled and diagnosis.fix:
            return diagnosis.adding(fix=f" The copies learned at a constant rate of {better:g}.")
        return replace(diagnosis, fix=f"Train a new model at the rate {better:g}, which worked for the copies.")
    site = facts.code.site(written)
    is_set_elsewhere = is_scheduled or (optimizer and optimizer.made and not optimizer.made.is_through(optimizer.kind))
    return replace(
        diagnosis,
        fix=f"Change the rate to {better:g}, which worked for the copies, and train a new model.",
        site=site if is_set_elsewhere and diagnosis.site == rate_site(facts, training) else diagnosis.site,
        related=[(site, "the rate's value"), *diagnosis.related],
        patch=partial(set_rate, written, better, [*map(facts.names.leaf, training.held)]),
    )


def has_idle_group(facts: Facts, training: Training) -> bool:
    return bool(training.idle_group) and not (facts.is_cut_short and facts.pending.rate_may_rise(training))


def is_one_of_a_sweep(facts: Facts, training: Training) -> bool:
    """Whether the same code also trains at another rate. Some of the rates that are compared are bound to be bad."""
    alike = [each for each in facts.trainings if each.updates[0].place.site == training.updates[0].place.site]
    return len({each.rates[0][1] if each.rates else id(each) for each in alike}) > 1
