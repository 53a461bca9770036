"""The one line on top of a report. What was not observed never reads as healthy."""

import math
from collections import Counter
from collections.abc import Sequence

from gradwidget.analysis import errors
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.progress import ENOUGH_STEPS
from gradwidget.data.finding import Finding
from gradwidget.data.gaps import Gaps
from gradwidget.data.schema import Parameter, Verdict
from gradwidget.data.wording import counted, listed, number
from gradwidget.rules._learning import numeric_hint

ALIKE = 0.97  # a loss above this share of another reads as the same
# As notes these may be meant, as in a comparison of rates. But a model did fail to learn, so "Healthy" is too much.
_AGAINST_LEARNING = ("learning-rate-too-high", "learning-rate-too-low", "loss-rises", "exploding-gradient")


def verdict(facts: Facts, findings: Sequence[Finding], parameters: Sequence[Parameter], gaps: Gaps) -> Verdict:
    unseen = "Part of this run could not be observed, so there is no verdict."
    doubt = (
        unseen if gaps.hide_evidence else _doubt_of_the_run(facts, parameters) or _doubt_of_gradients(facts, parameters)
    )
    if alarms := [each for each in findings if each.severity != "note"]:
        more = f" (and {len(alarms) - 1} more)" if len(alarms) > 1 else ""
        return Verdict("error" if alarms[0].severity == "error" else "warning", alarms[0].title + more, doubt)
    if doubt:
        return Verdict("unknown", doubt, doubt)
    if not facts.timeline.completed:
        calls = counted(len(facts.trace.passes), "call")
        return Verdict("healthy", f"Healthy: no problem in {calls} of `autograd.grad`.")
    if note := next((each for each in findings if each.code in _AGAINST_LEARNING), None):
        advice = "If you did not mean that, follow the note's fix."
        return Verdict("healthy", f"No certain fault was found, but see the note: {note.title}.", note=advice)
    if of_the_loss := _course_of_the_loss(facts):
        return of_the_loss
    got, trainable = len(_with_gradient(facts, parameters)), _trainable(parameters)
    everyone = {1: "the one trainable tensor", 2: "both trainable tensors"}.get(got, f"all {got:,} trainable tensors")
    share = f"{got:,} of {trainable:,} trainable tensors" if got < trainable else everyone
    return Verdict(
        "healthy", f"Healthy: no problem in {counted(facts.step.total, 'step')}, and {share} got a gradient."
    )


def _course_of_the_loss(facts: Facts) -> Verdict | None:
    """What was seen of learning, where the run has one loss and one set of weights to say it of."""
    training = facts.trainings[0] if len(facts.trainings) == 1 else None
    if (
        training is None
        or not training.is_only_objective
        or training.has_moving_targets
        or training.steps < 2
        or not math.isfinite(training.start + training.end)
    ):
        return None
    start, steps = number(training.start), counted(training.steps, "step")
    end = "about " * training.jitters + number(training.end)
    advice = (
        "`gradwidget.overfit` tests whether the model can learn a few samples. If it can, see whether the inputs say "
        "anything about the targets."
    )
    if training.steps >= ENOUGH_STEPS and training.is_at_chance and training.has_levelled_off:
        ratio = training.end / (training.chance or math.nan)
        near = "close to" if ratio < ALIKE else "worse than" if ratio > 1.5 else "at"
        text = (
            f"No fault was found, but the loss is still {near} chance after {steps}: it went from {start} to {end}, "
            f"and a constant answer would score {number(training.chance)}."
        )
        return Verdict("healthy", text, note=advice + numeric_hint(facts))
    if training.trend < 0:
        return Verdict("healthy", f"Healthy: the loss fell from {start} to {end} in {steps}.")
    if training.steps >= ENOUGH_STEPS and training.should_fall and not training.has_learned:
        is_lower = training.end < ALIKE * training.start
        course = "rose" if training.trend else "fell by no more than it jitters" if is_lower else "did not fall"
        text = f"No fault was found, but the loss {course} in {steps}: it went from {start} to {end}."
        lower = "Try a lower learning rate. " * training.trend
        return Verdict("healthy", text, note=lower + advice + numeric_hint(facts))
    return None


def _doubt_of_the_run(facts: Facts, parameters: Sequence[Parameter]) -> str:
    trace, failure = facts.trace, facts.failure
    raised = f"The {trace.subject} raised {failure.kind}" if failure else ""
    if failure and failure.kind in ("KeyboardInterrupt", "CancelledError"):  # the second: a cell that awaits
        return f"Interrupted after {counted(facts.step.total, 'step')}; no gradient problem until then."
    if failure and failure.kind == "SystemExit":
        return f"{raised} with an error status; no gradient problem showed before it."
    if failure and errors.is_autograd(facts.error):
        return f"{raised}; its cause was silenced."
    if failure and facts.guess.none_gradient():
        return f"{raised} on a `.grad` that is None; what left it None was out of view."
    if failure:
        return f"{raised}, which is not about gradients; no gradient problem showed before it."
    if not trace.watched and not parameters:
        return "No variable holds a model, or a tensor that requires grad."
    if not trace.watched:
        counts = Counter(each.status for each in parameters)
        bad = f", and {counts['non-finite']:,} of those gradients hold NaN or infinity" * bool(counts["non-finite"])
        holding = counts["ok"] + counts["zero"] + counts["non-finite"]
        return f"Right now {holding:,} of {counted(_trainable(parameters), 'trainable tensor')} hold a gradient{bad}."
    if not trace.passes:
        return "No backward pass ran, so there are no gradients to check."
    if failed := sum(each.failed for each in trace.passes):
        return f"The {trace.subject} caught the error of {counted(failed, 'backward pass')}; all else looks fine."
    return ""


def _doubt_of_gradients(facts: Facts, parameters: Sequence[Parameter]) -> str:
    """Whatever the rules found or the user silenced."""
    passes = facts.trace.passes
    if bad := [f"`{each.name}`" for each in parameters if each.status == "non-finite"]:
        return f"The latest gradient of {listed(bad)} holds NaN or infinity, so this run cannot be called healthy."
    if facts.timeline.completed:
        has_gradient = bool(_with_gradient(facts, parameters))
    else:  # a library may take gradients that cannot be measured
        has_gradient = any(any(each.returned) or (each.reached and each.place.via != "grad") for each in passes)
    return "" if has_gradient else "Backward ran, but every gradient is None or exactly zero, so nothing can learn."


def _with_gradient(facts: Facts, parameters: Sequence[Parameter]) -> set[str]:
    """The trainable tensors that got one in this run. One that an earlier cell left in `.grad` does not count."""
    timeline, name = facts.timeline, facts.names.leaf
    reached = set(map(name, timeline.reached))
    # A hook that steps during backward clears the gradient before it can be measured.
    unmeasured = set(map(name, timeline.had_grad - timeline.norms.keys())) & reached
    measured = {each.name for each in parameters if any(each.history) or (each.status == "ok" and each.name in reached)}
    return (measured | unmeasured) & {each.name for each in parameters if each.status != "frozen"}


def _trainable(parameters: Sequence[Parameter]) -> int:
    return sum(each.status != "frozen" for each in parameters)
