"""Puts a report together from a trace: the findings with their source, the table, the graphs and the verdict."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version

from gradwidget.analysis.facts import Facts
from gradwidget.data.experiments import LeftOut
from gradwidget.data.finding import Finding, Span, with_shown_source
from gradwidget.data.gaps import Gaps
from gradwidget.data.patch import Patch
from gradwidget.data.schema import Check, Curve, Experiment, Graph, History, Parameter, Term, Verdict
from gradwidget.data.trace import Stop, Trace
from gradwidget.data.wording import listed
from gradwidget.diagnose.checks import checks
from gradwidget.diagnose.curves import curves
from gradwidget.diagnose.drawing import draw
from gradwidget.diagnose.loss_terms import loss_terms
from gradwidget.diagnose.ranking import Cause, root_causes
from gradwidget.diagnose.table import Table
from gradwidget.diagnose.verdict import verdict
from gradwidget.fixes.engine import build
from gradwidget.report import Report
from gradwidget.rules._base import Diagnosis
from gradwidget.source.code import shortened

MOST_FINDINGS = 20  # nobody reads more, and each adds to the graph


def report(trace: Trace, ignore: Collection[str] = (), facts: Facts | None = None) -> Report:
    facts, gaps = facts or Facts(trace), Gaps(trace.gaps)
    causes, silenced = root_causes(facts, gaps, ignore)
    reasons = {key: each.reason for _, each, _ in (*causes, *silenced)[::-1] if each.reason for key in each.leaves}
    if len(causes) > MOST_FINDINGS:
        gaps.add(f"Only the first {MOST_FINDINGS} of {len(causes):,} findings are listed.")
        causes = causes[:MOST_FINDINGS]

    graphs: tuple[Graph, ...] = ()
    nodes: list[tuple[int, ...]] = [()] * len(causes)
    with gaps.guard("draw the graph"):
        graphs, nodes = draw(facts, [each.diagnosis.spot for each in causes])
    findings = tuple(
        with_shown_source(replace(_finding(facts, cause, at), patch=_patch(facts, cause.diagnosis)))
        for cause, at in zip(causes, nodes, strict=True)
    )
    first_bad = min((each.step for each in findings if each.step and each.severity != "note"), default=None)
    parameters: tuple[Parameter, ...] = ()
    table, history = Table(facts, reasons), History()
    with gaps.guard("list the parameters"):
        parameters, history = table.parameters(), table.history(first_bad)
    terms: tuple[Term, ...] = ()
    with gaps.guard("list the terms of the loss"):
        terms = loss_terms(facts)
    courses: tuple[Curve, ...] = ()
    with gaps.guard("follow the losses and the learning rates"):
        courses = curves(facts)
    _note_limits(facts, gaps, parameters)
    failure, covered = trace.failure, tuple[Check, ...]()
    top = Verdict("unknown", "Part of this run could not be observed, so there is no verdict.", "There is no verdict.")
    with gaps.guard("reach a verdict"):
        top = verdict(facts, findings, parameters, gaps, any(each.diagnosis.may_start_later for each in causes))
        covered = checks(facts, findings, top, gaps)
    return Report(
        top,
        findings,
        parameters,
        graphs,
        history,
        tuple(gap.text for gap in gaps),
        f"{failure.kind}: {failure.message[:1000]}".removesuffix(": ") if failure else None,
        tuple(each.rule.code for each in silenced),
        versions={"gradwidget": _own_version(), **trace.versions},
        subject=trace.subject,
        terms=terms,
        checks=covered,
        curves=courses,
        experiments=tuple(Experiment(each.name, each.text) for each in trace.experiments if each.has_run),
    )


def findings_so_far(trace: Trace, ignore: Collection[str]) -> tuple[Finding, ...]:
    facts = Facts(trace)
    causes, _ = root_causes(facts, Gaps(trace.gaps), ignore)
    return tuple(_finding(facts, each, ()) for each in causes if each.diagnosis.severity != "note")


def _note_limits(facts: Facts, gaps: Gaps, parameters: tuple[Parameter, ...]) -> None:
    trace = facts.trace
    if 1 < (trace.first_untraced or 0) <= trace.iterations:
        gaps.add(
            f"Up to step {facts.step((trace.first_untraced or 0) - 1):,} of {facts.step.total:,}, every operation was "
            "traced. After that, a few steps were traced now and then, and whenever a step looked different. "
            f"{facts.words.trace_all} traces every step."
        )
    for each in trace.experiments:
        if isinstance(each, LeftOut):
            gaps.add(each.text + f" {facts.words.all_experiments} runs it." * each.is_over_budget)
    if trace.stop:
        gaps.add(_after_the_stop(facts, trace.stop))
    if trace.compiled:
        gaps.add("Code under `torch.compile` ran as one block: its own lines were not traced.")
    elif trace.threaded:
        gaps.add(
            "Part of the forward pass ran in other threads, as under `nn.DataParallel`: its own lines were not traced. "
            "To get them, call the inner model, `model.module`, instead."
        )
    elif facts.timeline.has_blind_spots:
        gaps.add("Part of the forward pass ran out of view, as TorchScript does: its own lines were not traced.")
    if any(each.sharded for each in parameters):
        gaps.add("Parameters are sharded: their norms are those of this rank's shard.")


def _after_the_stop(facts: Facts, stop: Stop) -> str:
    stopped = f"The {facts.trace.subject} was stopped early, as asked"
    lines = list(dict.fromkeys(facts.code.line(site) for site in stop.ran if facts.code.starts_a_statement(site)))
    if stop.in_other_thread and facts.trace.subject != "script":
        text = f"{stopped}, in the thread that trained. The rest of its code went on."
    elif lines or stop.refused:
        which = f": {listed(lines)}" if lines else ""
        text = f"{stopped}. Its `except` or `finally` blocks, or the code after them, still ran{which}."
    else:
        text = f"{stopped}, so the rest of its code did not run."
    return text + (f" After the stop, gradwidget kept it from {listed(list(stop.refused))}." if stop.refused else "")


def _finding(facts: Facts, cause: Cause, nodes: tuple[int, ...]) -> Finding:
    rule, diagnosis, _ = cause
    spans: dict[tuple[str, int], Span] = {}
    for site, label in ((diagnosis.site, diagnosis.label), *diagnosis.related):
        if site:
            spans.setdefault((site.file, site.line), facts.code.span(site, _brief(label)))
    symptom = _brief(diagnosis.symptom)
    if diagnosis.severity == "error" and facts.failure:
        symptom = (
            f"The {facts.trace.subject} raised {facts.failure.kind}: {facts.failure.message.partition('. ')[0][:200]}"
        )
    return Finding(
        rule.code,
        diagnosis.severity,
        _brief(diagnosis.title),
        facts.code.location(diagnosis.site) if diagnosis.site else None,
        tuple(spans.values()),
        symptom,
        rule.summary,
        _brief(diagnosis.details) + _way_to_the_line(facts, diagnosis),
        rule.why,
        diagnosis.fix,  # whole, since its code is there to be typed
        diagnosis.not_a_fix,
        rule.rule_of_thumb,
        diagnosis.step,
        tuple(dict.fromkeys(map(facts.names.leaf, diagnosis.leaves))),
        nodes,
        picture=diagnosis.picture,
        rate_curve=diagnosis.rate_curve,
    )


def _patch(facts: Facts, diagnosis: Diagnosis) -> Patch | None:
    """A note may well be intended, and a guessed line innocent."""
    if diagnosis.patch is None or diagnosis.severity == "note" or (diagnosis.site and diagnosis.site.guessed):
        return None
    with Gaps().guard("write the patch"):  # the finding is whole without it, so a fault here is no gap
        return build(facts, diagnosis.patch)
    return None


def _way_to_the_line(facts: Facts, diagnosis: Diagnosis) -> str:
    """What would show a line that is missing, or only a guess."""
    trace, site, backward = facts.trace, diagnosis.site, diagnosis.spot.backward
    if (site and not site.guessed) or facts.words.trace_all in diagnosis.details + diagnosis.fix or not trace.watched:
        return ""
    backward = backward or facts.failed_pass
    untraced = (
        backward.iteration if backward and not backward.traced else trace.iterations * (diagnosis.severity == "error")
    )
    if untraced >= (trace.first_untraced or math.inf):
        return f" Not every step was traced; {facts.words.trace_all} would show the line."
    return (
        f" The line shown was not watched when it ran; {facts.words.watch_earlier_code}, and would confirm it."
        if site
        else ""
    )


def _brief(prose: str) -> str:
    """With long expressions cut short. A dotted name stays whole, since its end is what tells it from others."""
    return re.sub(
        r"`([^`]+)`", lambda code: f"`{shortened(code[1])}`" if re.search("[ (]", code[1]) else code[0], prose
    )


def _own_version() -> str:
    try:
        return version("gradwidget")
    except PackageNotFoundError:
        return "unknown"
