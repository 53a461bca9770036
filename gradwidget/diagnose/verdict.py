"""The one line on top of a report. What was not observed never reads as healthy."""

from collections import Counter
from collections.abc import Sequence

from gradwidget.analysis import errors
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.training import lost_rounds
from gradwidget.data.finding import Finding
from gradwidget.data.gaps import Gaps
from gradwidget.data.schema import Parameter, Verdict
from gradwidget.data.wording import counted, listed
from gradwidget.diagnose import learning

# As notes these may be meant, as in a comparison of rates. But they say why something does not learn.
_AGAINST_LEARNING = (
    "learning-rate-too-high",
    "learning-rate-too-low",
    "loss-rises",
    "exploding-gradient",
    "constant-output",
    "init-too-large",
    "data-not-shuffled",
    "validation-leak",
)


def verdict(
    facts: Facts, findings: Sequence[Finding], parameters: Sequence[Parameter], gaps: Gaps, waits: bool
) -> Verdict:
    """`waits`: a note says that a part may start after the steps that ran."""
    unseen = "Part of this run could not be observed, so there is no verdict."
    doubt = (
        unseen if gaps.hide_evidence else _doubt_of_the_run(facts, parameters) or _doubt_of_gradients(facts, parameters)
    )
    if alarms := [each for each in findings if each.severity != "note"]:
        more = f" (and {len(alarms) - 1} more)" if len(alarms) > 1 else ""
        return Verdict("error" if alarms[0].severity == "error" else "warning", alarms[0].title + more, doubt)
    failed = next((each for each in findings if each.code == "not-learning"), None)
    if failed and (facts.is_interrupted or not doubt):
        return Verdict("unknown", f"{doubt} {failed.title}.".strip(), doubt, failed.fix)
    if doubt:
        seen = f" {learning.check(facts).text}" if facts.is_interrupted and facts.histories else ""
        return Verdict("unknown", doubt + seen, doubt)
    if gaps.failed_rules:
        text = f"No fault was found, but gradwidget's own check for `{gaps.failed_rules[0]}` failed."
        return Verdict("unknown", text)
    return _without_a_fault(facts, findings, parameters, waits)


def _without_a_fault(
    facts: Facts, findings: Sequence[Finding], parameters: Sequence[Parameter], waits: bool
) -> Verdict:
    steps, seen = counted(facts.step.total, "step"), learning.check(facts)
    if not facts.timeline.completed:
        calls = counted(facts.trace.backward_calls, "call")
        return Verdict("healthy", f"No fault was found in {calls} of `autograd.grad`. {seen.text}")
    if waits:
        text = f"No fault was found in {steps}, but a part of the model has not started to learn in them."
        return Verdict("healthy", text, note="That may be a warm-up. Let the run make more steps to find out.")
    has_no_gradient = all(each.status in ("zero", "frozen", "none") for each in parameters)
    against = _AGAINST_LEARNING + ("zero-gradient",) * has_no_gradient
    if note := next((each for each in findings if each.code in against), None):
        advice = "If you did not mean that, follow the note's fix."
        return Verdict("healthy", f"No certain fault was found, but see the note: {note.title}.", note=advice)
    if note := next((each for each in findings if each.code == "overfitting"), None):
        latest = (each[-1] for each in facts.batches.validations)
        is_no_use = any(each.score.guess and each.held_out > 2 * each.score.guess for each in latest)
        return Verdict("unknown" if is_no_use else "healthy", f"{note.title}.", note=note.fix)
    if seen.state == "passed":
        held_out = f" {learning.scoring(facts)}" if facts.batches.validations else ""
        return Verdict("healthy", f"Healthy: the loss {learning.fall(facts)}.{held_out}")
    got, trainable = len(_with_gradient(facts, parameters)), _trainable(parameters)
    everyone = {1: "the one trainable tensor", 2: "both trainable tensors"}.get(got, f"all {got:,} trainable tensors")
    share = f"{got:,} of {trainable:,} trainable tensors" if got < trainable else everyone
    return Verdict("healthy", f"No fault was found in {steps}, and {share} got a gradient. {seen.text}")


def _doubt_of_the_run(facts: Facts, parameters: Sequence[Parameter]) -> str:
    trace, failure = facts.trace, facts.failure
    raised = f"The {trace.subject} raised {failure.kind}" if failure else ""
    if failure and facts.is_interrupted:
        by = f" by {failure.message}" if failure.kind == "Terminated" else ""
        return f"Interrupted{by} after {counted(facts.step.total, 'step')}; no gradient problem until then."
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
        return f"{learning.scoring(facts)} No backward pass ran, so there are no gradients to check.".strip()
    if failed := sum(each.failed for each in trace.passes):
        return f"The {trace.subject} caught the error of {counted(failed, 'backward pass')}; all else looks fine."
    if lost := lost_rounds.find(facts):
        rounds = f"Only {lost.finished:,} of {lost.begun:,} traced rounds of the loop reached backward"
        if lost.error:
            line = facts.code.line(lost.error.place.site)
            return f"{rounds}: the code caught the {trace.raised[lost.error.id]} that {line} raised."
        if not lost.losses or any(op.id in trace.non_finite for op in lost.losses):
            return f"{rounds}; the others ended early" + (", with a loss of NaN or infinity." if lost.losses else ".")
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
