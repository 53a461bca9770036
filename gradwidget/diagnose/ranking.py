"""Runs the rules, and keeps the root causes: one cause gives one finding."""

import re
from collections.abc import Collection
from typing import NamedTuple

from gradwidget.analysis.errors import NOTHING_TO_UNSCALE
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.training import first_bad_step
from gradwidget.data.gaps import Gaps
from gradwidget.rules import all_rules
from gradwidget.rules._base import Diagnosis, Rule, Stage

_SEVERITIES = ("error", "warning", "note")
_IGNORE = re.compile(r"#\s*gradcheck:\s*ignore\[([^\]]*)\]")


class Cause(NamedTuple):
    rule: Rule
    diagnosis: Diagnosis
    leaves: frozenset[int]  # all that it has to do with


def root_causes(facts: Facts, gaps: Gaps, ignore: Collection[str]) -> tuple[list[Cause], list[Cause]]:
    """Those to show and those that the user silenced. A silenced finding hides none that is shown."""
    shown: list[Cause] = []
    silenced: list[Cause] = []
    for cause in sorted(_run_rules(facts, gaps), key=_rank):
        is_silenced = _is_silenced(facts, cause, ignore)
        is_last_resort = cause.rule.stage is Stage.UNEXPLAINED
        if not _follows_from(cause, [*shown, *silenced] if is_silenced or is_last_resort else shown):
            (silenced if is_silenced else shown).append(cause)
    for _, diagnosis, _ in shown:
        with gaps.guard("find the step"):
            if diagnosis.severity == "error":
                diagnosis.step = diagnosis.step or first_bad_step.of_failure(facts)
            else:
                diagnosis.step = diagnosis.step or first_bad_step.of_late_fault(facts, diagnosis.site, diagnosis.leaves)
    return shown, silenced


def _rank(cause: Cause) -> tuple[int, Stage]:
    return _SEVERITIES.index(cause.diagnosis.severity), cause.diagnosis.stage or cause.rule.stage


def _run_rules(facts: Facts, gaps: Gaps) -> list[Cause]:
    found: list[Cause] = []
    errors_only = gaps.hide_evidence  # a warning often rests on something that did not happen
    for rule in all_rules().values():
        with gaps.guard(f"check for `{rule.code}`"):
            diagnoses = [each for each in rule.check(facts) if each.severity == "error" or not errors_only]
            for each in diagnoses:
                # Under a GradScaler, what is otherwise a silent fault raises.
                if facts.error is NOTHING_TO_UNSCALE and facts.error in rule.messages and each.severity == "warning":
                    each.severity = "error"
            found += [Cause(rule, each, _leaves_of(facts, each)) for each in diagnoses]
    return found


def _leaves_of(facts: Facts, diagnosis: Diagnosis) -> frozenset[int]:
    spot = diagnosis.spot
    below = backward_graph.leaves_below(spot.backward.graph, spot.nodes) if spot.backward else ()
    return frozenset({*diagnosis.leaves, *diagnosis.concerns, *spot.leaves, *below})


def _follows_from(cause: Cause, earlier: list[Cause]) -> bool:
    rule, diagnosis, leaves = cause
    if diagnosis.severity == "error":
        return rule.stage is Stage.UNEXPLAINED and bool(earlier)
    accounted_for = {key for each in earlier if each.diagnosis.reason for key in each.diagnosis.leaves}
    return bool(diagnosis.leaves and accounted_for.issuperset(diagnosis.leaves)) or any(
        not leaves.isdisjoint(each.leaves) or not set(diagnosis.sites).isdisjoint(each.diagnosis.sites)
        for each in earlier
        if rule.code in each.rule.explains and each.diagnosis.severity != "note"
    )


def _is_silenced(facts: Facts, cause: Cause, ignore: Collection[str]) -> bool:
    code = cause.rule.code
    comments = (_IGNORE.search(facts.code.location(site).source) for site in cause.diagnosis.sites)
    return code in ignore or any(code in re.split(r"[,\s]+", each[1]) for each in comments if each)
