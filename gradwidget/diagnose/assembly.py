"""From a trace to a report: run the rules, keep the root causes, and tie them to source and graph."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import TypeVar

from gradwidget.analysis import errors
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.training import first_bad_step
from gradwidget.data.finding import Finding, Span
from gradwidget.data.schema import History
from gradwidget.data.trace import STRICT, Trace
from gradwidget.diagnose.drawing import draw
from gradwidget.diagnose.table import Table
from gradwidget.diagnose.verdict import verdict
from gradwidget.report import Report
from gradwidget.rules import all_rules
from gradwidget.rules._base import Diagnosis, Rule, Stage

MOST_FINDINGS = 20
_SEVERITIES = ("error", "warning", "note")
_IGNORE = re.compile(r"#\s*gradcheck:\s*ignore\[([^\]]*)\]")
T = TypeVar("T")


def report(trace: Trace, ignore: Collection[str] = ()) -> Report:
    gaps = list(trace.gaps)
    facts = Facts(trace)
    found = _root_causes(facts, gaps)
    reasons = {key: each.reason for _, each in found[::-1] if each.reason for key in each.leaves}
    silenced = [pair for pair in found if _is_silenced(facts, *pair, ignore)]
    found = [pair for pair in found if pair not in silenced][:MOST_FINDINGS]

    spots = [diagnosis.spot for _, diagnosis in found]
    graphs, nodes = _guarded("draw the graph", gaps, partial(draw, facts, spots)) or ((), [()] * len(spots))
    findings = tuple(_finding(facts, *pair, ids) for pair, ids in zip(found, nodes, strict=True))
    first_bad = min((each.step for each in findings if each.step and each.severity != "note"), default=None)
    table = Table(facts, reasons)
    parameters = _guarded("list the parameters", gaps, table.parameters) or ()
    history = _guarded("sum up the steps", gaps, partial(table.history, first_bad)) or History()
    if trace.compiled:
        gaps.append("Code under `torch.compile` ran as one block: its own lines were not traced.")
    elif facts.timeline.has_blind_spots:
        gaps.append("Part of the forward pass ran out of view, as TorchScript does: its own lines were not traced.")
    if trace.scaled:
        gaps.append("A `GradScaler` multiplied the loss: losses and gradient norms here include its factor.")
    if any(each.sharded for each in parameters):
        gaps.append("Parameters are sharded: their norms are those of this rank's shard.")
    failure = trace.failure
    return Report(
        verdict(facts, findings, parameters, trace.faulty or any("gradwidget failed" in gap for gap in gaps)),
        findings,
        parameters,
        graphs,
        history,
        tuple(gaps),
        f"{failure.kind}: {failure.message[:1000]}".removesuffix(": ") if failure else None,
        tuple(rule.code for rule, _ in silenced),
        versions={"gradwidget": _own_version(), **trace.versions},
    )


def findings_so_far(trace: Trace, ignore: Collection[str]) -> tuple[Finding, ...]:
    facts = Facts(trace)
    alarms = [pair for pair in _root_causes(facts, []) if pair[1].severity != "note"]
    return tuple(_finding(facts, *pair, ()) for pair in alarms if not _is_silenced(facts, *pair, ignore))


def _root_causes(facts: Facts, gaps: list[str]) -> list[tuple[Rule, Diagnosis]]:
    found: list[tuple[Rule, Diagnosis]] = []
    for rule in all_rules().values():
        diagnoses = _guarded(f"check for `{rule.code}`", gaps, partial(_check, rule, facts)) or []
        found += [(rule, each) for each in diagnoses if each.severity == "error" or not facts.trace.faulty]
    found.sort(key=lambda pair: _SEVERITIES.index(pair[1].severity))

    kept: list[tuple[Rule, Diagnosis]] = []
    claimed: set[int] = set()
    explained: set[str] = set()
    for rule, diagnosis in found:
        is_error = diagnosis.severity == "error"
        if is_error and rule.stage is Stage.UNEXPLAINED and (kept or not errors.is_autograd(facts.error)):
            continue
        if not is_error and (rule.code in explained or (diagnosis.leaves and claimed.issuperset(diagnosis.leaves))):
            continue
        diagnosis.step = diagnosis.step or _guarded("find the step", gaps, partial(_onset, facts, diagnosis))
        kept.append((rule, diagnosis))
        claimed.update(diagnosis.leaves if diagnosis.reason else ())
        explained.update(rule.explains if diagnosis.severity != "note" else ())
    return kept


def _check(rule: Rule, facts: Facts) -> list[Diagnosis]:
    return list(rule.check(facts))


def _is_silenced(facts: Facts, rule: Rule, diagnosis: Diagnosis, ignore: Collection[str]) -> bool:
    sites = [diagnosis.site, *(site for site, _ in diagnosis.related)]
    comments = (_IGNORE.search(facts.code.location(site).source) for site in sites if site)
    return rule.code in ignore or any(rule.code in re.split(r"[,\s]+", each[1]) for each in comments if each)


def _finding(facts: Facts, rule: Rule, diagnosis: Diagnosis, nodes: tuple[int, ...]) -> Finding:
    spans: dict[tuple[str, int], Span] = {}
    for site, label in ((diagnosis.site, diagnosis.label), *diagnosis.related):
        if site:
            spans.setdefault((site.file, site.line), facts.code.span(site, label))
    symptom = diagnosis.symptom
    if diagnosis.severity == "error" and facts.failure:
        symptom = f"The code raised {facts.failure.kind}: {facts.failure.message.partition('. ')[0][:200]}"
    return Finding(
        rule.code,
        diagnosis.severity,
        diagnosis.title,
        facts.code.location(diagnosis.site) if diagnosis.site else None,
        tuple(spans.values()),
        symptom,
        rule.summary,
        diagnosis.details,
        rule.why,
        diagnosis.fix,
        diagnosis.not_a_fix,
        rule.rule_of_thumb,
        diagnosis.step,
        tuple(dict.fromkeys(map(facts.names.leaf, diagnosis.leaves))),
        nodes,
    )


def _onset(facts: Facts, diagnosis: Diagnosis) -> int | None:
    if diagnosis.severity == "error":
        return first_bad_step.of_failure(facts)
    return first_bad_step.of_late_fault(facts, diagnosis.site, diagnosis.leaves)


def _guarded(task: str, gaps: list[str], action: Callable[[], T]) -> T | None:
    """A fault in one part costs that part alone."""
    try:
        return action()
    except Exception as error:
        if os.environ.get(STRICT):
            raise
        gaps.append(f"gradwidget failed to {task} ({type(error).__name__}: {str(error)[:200]}).")
        return None


def _own_version() -> str:
    try:
        return version("gradwidget")
    except PackageNotFoundError:
        return "unknown"
