import math

from gradwidget.analysis.learning import inputs
from gradwidget.analysis.learning.course import ENOUGH_STEPS, NEAR, is_still_rising
from gradwidget.analysis.learning.progress import Movement, Training
from gradwidget.data.experiments import Sweep
from gradwidget.data.wording import number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import AFTERMATH, course, numeric_hint, once_for_each_line, rate_site, updater
from gradwidget.rules.update import _precision, _rates
from gradwidget.source import readings

LARGE_STEP = 0.5  # of the size of the weights. A sound update moves them by a few percent at most.
ORDINARY = 10  # root mean square of an input; the rate that a layer bears falls with its square
WILD_STEP = 5  # after which nothing is left of the weights
FINE_STEP = 0.01  # fine-tuning at a usual rate moves the weights by about a tenth of this in one step
OVERWRITTEN = 0.25  # of the size of the weights, in the whole run
SOON = 3  # iterations
LEAP = 3  # times the first loss; batches alone seldom differ so much


def check(facts: Facts) -> Diagnoses:
    return once_for_each_line(_of(facts, each) for each in facts.trainings)


def _of(facts: Facts, training: Training) -> Diagnosis | None:
    found = _diagnose(facts, training) or _rates.measured(facts, training, "high") or _forgets(facts, training)
    if _precision.is_adaptive_in_float16(facts, training):
        has_risen = _has_failed(facts, training) and training.end > LEAP * training.start > 0
        return _precision.too_large_in_float16(facts, training) if found or has_risen else None
    return found and _rates.with_the_sweep(facts, training, found, is_too_high=True)


def _has_failed(facts: Facts, training: Training) -> bool:
    return any(training in each.trainings and each.has_failed for each in facts.histories)


def _diagnose(facts: Facts, training: Training) -> Diagnosis | None:
    step = max((each for _, each in training.single_steps if each.overall < math.inf), default=None)
    has_blown_up = training.has_blown_up and _has_failed(facts, training)
    is_evident = _overshoots(training, step) or _overflows(facts, training, step)
    if not (has_blown_up or is_evident) or _is_cleared(_rates.outcome(facts, Sweep, training), training):
        return None
    peak = max((each for each in training.losses if math.isfinite(each)), default=math.nan)
    if (found := inputs.largest(facts, training)) and found.size > ORDINARY and training.diverges:
        return None  # the data is as much to blame, and `exploding-gradient` names both
    rates = [rate for _, rate in training.rates] + training.every_rate[-1:]
    has_grown, name = is_still_rising(rates), updater(facts, training)
    rate = f", {number(max(rates + training.every_rate))}," if rates else ""
    is_a_test = _rates.is_one_of_a_sweep(facts, training) or (has_grown and training.last < facts.trace.iterations)
    is_gradual = len(set(rates)) > 3  # a range test raises the rate at every step
    is_a_test |= has_grown and is_gradual and 0 < rates[0] < rates[-1] / 1e3 and training.end < 1e3 * training.start
    if has_grown:
        fix = f"The rate has grown from {number(rates[0])}. Check the schedule: it must not raise the rate so far."
    else:
        fix = (
            "Lower the learning rate tenfold, and again until the loss falls. A loss that sums over the batch needs "
            "a smaller rate than one that takes the mean."
        )
    size = (
        f"One update moves the weights by {number(step.overall)} times their own size. "
        if step and step.overall > LARGE_STEP
        else "Each update overshoots, and the next gradient is larger still. "
        if training.diverges
        else "The loss leaps and stays up, as it does when the updates overshoot. "
    )
    scheduler = readings.scheduler(facts, training.optimizer) if has_grown else None
    return Diagnosis(
        title=f"The learning rate of {name}{rate} is too high"
        + f": the loss leaps to {number(peak)}" * (peak > LEAP * training.start > 0)
        if is_evident
        else f"The loss leaps to {number(peak)} and stays up; the learning rate of {name}{rate} is the likely cause",
        details=size + course(training),
        fix=fix + numeric_hint(facts),
        site=facts.code.site(scheduler.built) if scheduler else rate_site(facts, training),
        label="raises the rate" if scheduler else "sets the rate",
        related=[(training.updates[0].place.site, "overshoots")],
        severity="note" if is_a_test else "warning",
        symptom="The loss leaps, and ends no better than it began.",
        concerns=training.held,
        stage=None if is_evident else Stage.PROGRESS,  # any other cause explains the leap better
    )


def _forgets(facts: Facts, training: Training) -> Diagnosis | None:
    """A pretrained model is mostly too large for an experiment, and its loss need not leap as its weights are lost."""
    step, moved = max((each.median for _, each in training.single_steps), default=0), training.overall
    if not (_has_failed(facts, training) and training.is_pretrained and moved) or _rates.outcome(
        facts, Sweep, training
    ):
        return None
    if not FINE_STEP < step < math.inf or not moved.median > OVERWRITTEN or not training.every_rate:
        return None
    return Diagnosis(
        title=f"The learning rate of {updater(facts, training)}, {number(max(training.every_rate))}, is too high for "
        "pretrained weights",
        details=f"The run has moved the loaded weights by {number(moved.median)} times their own size, so much of "
        f"what they had learned is lost. {course(training)}",
        fix="Load the weights again, and lower the learning rate tenfold, and again until the loss falls.",
        site=rate_site(facts, training),
        label="sets the rate",
        severity="note" if _rates.is_one_of_a_sweep(facts, training) else "warning",
        symptom="A pretrained model does no better than a guess.",
        concerns=training.held,
        stage=Stage.PROGRESS,
    )


def _is_cleared(sweep: Sweep | None, training: Training) -> bool:
    """Whether no lower rate did better. That says nothing of a leap after more steps than the copies made."""
    if sweep is None:
        return False
    if training.has_moving_targets:
        return _rates.better_rate(sweep) is None
    own, start = sweep.loss(sweep.curve.own), sweep.curve.start
    lower = min((sweep.loss(each) for each in sweep.curve.rates if each < sweep.curve.own), default=math.inf)
    if own > start / NEAR or _rates.better_rate(sweep):
        return not lower < NEAR * own
    leap = next((at for at, loss in enumerate(training.losses) if not loss < LEAP * training.typical_start), 0)
    return leap * training.steps <= sweep.steps * len(training.losses)


def _overshoots(training: Training, step: Movement | None) -> bool:
    if len(training.losses) < 3 or not 0 < training.start < math.inf or not _should_fall(training):
        return False
    if training.diverges or step is None:
        return training.diverges
    best = min(training.start, training.chance or math.inf)
    is_lost = not training.end < (NEAR * best if training.steps >= ENOUGH_STEPS else training.start)
    high = sum(each > LEAP * max(training.typical_start, training.chance or 0) for each in training.losses)
    leaps = high > (len(training.losses) < 5)  # among very few batches, one may just be hard
    # Behind a sigmoid the loss cannot leap, however wild the weights are.
    return is_lost and step.overall > LARGE_STEP and (leaps or _is_wild(step))


def _overflows(facts: Facts, training: Training, step: Movement | None) -> bool:
    """Whatever the loss is, it was finite until one update replaced the weights."""
    first_bad = facts.trace.first_bad_loss or next(
        (each.iteration for each in training.passes if not math.isfinite(sum(each.norms.values()))), 0
    )
    return (
        step is not None
        and _is_wild(step)
        and any(each is step and 0 < first_bad - at.iteration <= SOON for at, each in training.single_steps)
    )


def _is_wild(step: Movement) -> bool:
    return step.overall > WILD_STEP and step.distance > LARGE_STEP


def _should_fall(training: Training) -> bool:
    """The loss of a GAN or a policy may swing and rise in a sound run; but none should grow without bound."""
    if training.single_steps and all(each.along_gradient > 0 for _, each in training.single_steps):
        return False  # it climbs, as the multiplier of a constraint does
    objective = training.objectives[0] if training.objectives else None
    is_an_error = objective and objective.criteria and all(each.factor > 0 for each in objective.criteria)
    return training.diverges or bool(is_an_error and training.is_only_objective)


RULE = Rule(
    code="learning-rate-too-high",
    group="update",
    stage=Stage.RATE,
    check=check,
    summary="Each update overshoots, so the loss leaps or swings ever wider.",
    why="The gradient describes the loss only close to the present weights. A step that is as large as the weights "
    "lands somewhere else altogether, where the loss and the next gradient are often larger.",
    rule_of_thumb="If the loss leaps in the first steps, divide the learning rate by ten.",
    causes=[*AFTERMATH, "exploding-gradient"],
    example="""
        net, x = nn.Linear(1, 1), torch.linspace(-1, 1, 20)[:, None]
      - opt = torch.optim.Adam(net.parameters(), lr=100)
      + opt = torch.optim.Adam(net.parameters(), lr=0.001)
        for _ in range(10):
            opt.zero_grad()
            (net(x) - 2 * x).square().mean().backward()
            opt.step()
    """,
)
