"""The one line on top of a report. What was not observed never reads as healthy."""

from __future__ import annotations

from collections.abc import Sequence

from gradwidget.analysis import errors
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.names import counted
from gradwidget.data.finding import Finding
from gradwidget.data.schema import Parameter, Verdict


def verdict(facts: Facts, findings: Sequence[Finding], parameters: Sequence[Parameter], faulty: bool) -> Verdict:
    if alarms := [each for each in findings if each.severity != "note"]:
        more = f" (and {len(alarms) - 1} more)" if len(alarms) > 1 else ""
        return Verdict("error" if alarms[0].severity == "error" else "warning", alarms[0].title + more)
    if faulty:
        return Verdict("unknown", "Part of this run could not be observed, so there is no verdict.")
    if doubt := _doubt(facts, parameters):
        return Verdict("unknown", doubt)
    if not facts.timeline.completed:
        calls = counted(len(facts.trace.passes), "call")
        return Verdict("healthy", f"Healthy: no problem in {calls} of `autograd.grad`.")
    steps = counted(facts.trace.steps, "step")
    return Verdict("healthy", f"Healthy: no problem in {steps}, and {_fed(facts, parameters)} got a gradient.")


def _doubt(facts: Facts, parameters: Sequence[Parameter]) -> str:
    trace, failure = facts.trace, facts.failure
    if failure and failure.kind in ("KeyboardInterrupt", "CancelledError"):  # the second: a cell that awaits
        return f"Interrupted after {counted(trace.steps, 'step')}; no gradient problem until then."
    if failure and errors.is_autograd(facts.error):
        return f"The code raised {failure.kind}; its cause was silenced."
    if failure and facts.none_gradient:
        return f"The code raised {failure.kind} on a `.grad` that is None; what left it None was out of view."
    if failure:
        return f"The code raised {failure.kind}, which is not about gradients; no gradient problem showed before it."
    if not trace.watched and not parameters:
        return "No variable holds a model, or a tensor that requires grad."
    if not trace.watched:
        fed = sum(each.status == "ok" for each in parameters)
        return f"Right now {fed:,} of {counted(_trainable(parameters), 'trainable tensor')} hold a gradient."
    if not trace.passes:
        return "No backward pass ran, so there are no gradients to check."
    if failed := sum(each.failed for each in trace.passes):
        return f"The code caught the error of {counted(failed, 'backward pass')}; all else looks fine."
    return ""


def _fed(facts: Facts, parameters: Sequence[Parameter]) -> str:
    updated = frozenset().union(*{update.had_grad for update in facts.trace.optimizer_steps})
    names = {each.name for each in parameters if each.status == "ok" or any(each.history)}
    names |= set(map(facts.names.leaf, updated)) - {each.name for each in parameters if each.status == "zero"}
    fed, trainable = len(names), _trainable(parameters)
    if fed < trainable:
        return f"{fed:,} of {trainable:,} trainable tensors"
    return {1: "the one trainable tensor", 2: "both trainable tensors"}.get(fed, f"all {fed:,} trainable tensors")


def _trainable(parameters: Sequence[Parameter]) -> int:
    return sum(each.status != "frozen" for each in parameters)
