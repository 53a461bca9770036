"""Runs the rules, and keeps the root causes: one cause gives one finding."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from gradwidget.analysis.errors import NOTHING_TO_UNSCALE
from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.training import first_bad_step
from gradwidget.data.gaps import Gaps
from gradwidget.rules import all_rules
from gradwidget.rules._base import Diagnosis, Rule, Stage
from gradwidget.rules._learning import layer_line
from gradwidget.source.readings import is_edited_away

_SEVERITIES = ("error", "warning", "note")
_FROM_THE_COURSE_OF_THE_LOSS = (Stage.INPUT_SCALE, Stage.RATE, Stage.PROGRESS)
_IGNORE = re.compile(r"#\s*gradcheck:\s*ignore\[([^\]]*)\]")


class Cause(NamedTuple):
    rule: Rule
    diagnosis: Diagnosis
    leaves: frozenset[int]  # all that it has to do with

    def changed(self, **changes: Any) -> "Cause":
        return self._replace(diagnosis=replace(self.diagnosis, **changes))


def root_causes(facts: Facts, gaps: Gaps, ignore: Collection[str]) -> tuple[list[Cause], list[Cause]]:
    """Those to show and those that the user silenced. A silenced finding hides none that is shown."""
    shown: list[Cause] = []
    silenced: list[Cause] = []
    symptoms: list[Cause] = []
    for cause in sorted(_without_deleted_lines(facts, _run_rules(facts, gaps)), key=_rank):
        is_silenced = _is_silenced(facts, cause, ignore)
        earlier = [*shown, *silenced] if is_silenced or cause.rule.stage is Stage.UNEXPLAINED else shown
        if cause.rule.code == "not-learning" and any(each.diagnosis.severity != "note" for each in shown):
            continue  # it stands only where no cause is known
        if not _follows_from(cause, earlier):
            (silenced if is_silenced else shown).append(cause)
        elif cause.rule.is_a_symptom and not is_silenced and (behind := _cause_behind(cause, shown)):
            fix = f"This follows from the finding `{behind.rule.code}`. Repair that one first."
            symptoms.append(cause.changed(severity="note", reason="", not_a_fix="", fix=fix))
    return sorted([*(_dated(facts, gaps, each) for each in shown), *symptoms], key=_rank), silenced


def _without_deleted_lines(facts: Facts, found: list[Cause]) -> list[Cause]:
    """A fault that the user has taken out of a class lives on in the old model, and that is then the cause."""
    outdated = [each for each in found if each.rule.code == "outdated-class"]
    mended = [each for each in found if outdated and is_edited_away(facts, each.diagnosis.site)]
    if not (alarms := [each for each in mended if each.diagnosis.severity != "note"]):
        return [each for each in found if each not in mended]
    worst = min(alarms, key=_rank)
    details = f"{outdated[0].diagnosis.details} The run went wrong at a line that you have since changed."
    cause = outdated[0].changed(
        severity=worst.diagnosis.severity,
        details=details,
        leaves=[key for each in alarms for key in each.diagnosis.leaves],
        reason="the model runs the older definition of its class",
    )
    cause = cause._replace(leaves=frozenset().union(*(each.leaves for each in alarms)))
    return [cause, *(each for each in found if each not in mended and each is not outdated[0])]


def _dated(facts: Facts, gaps: Gaps, cause: Cause) -> Cause:
    diagnosis = cause.diagnosis
    if cause.rule.area in ("data", "validation") or cause.rule.group == "weights":
        return cause  # its line may first run late, as that of a score does, and is no later a fault for that
    with gaps.guard("find the step"):
        if diagnosis.severity == "error":
            return cause.changed(step=diagnosis.step or first_bad_step.of_failure(facts))
        return cause.changed(
            step=diagnosis.step or first_bad_step.of_late_fault(facts, diagnosis.site, diagnosis.leaves)
        )
    return cause


def _rank(cause: Cause) -> tuple[int, Stage]:
    return _SEVERITIES.index(cause.diagnosis.severity), cause.diagnosis.stage or cause.rule.stage


def _run_rules(facts: Facts, gaps: Gaps) -> list[Cause]:
    found: list[Cause] = []
    errors_only = gaps.hide_evidence  # a warning often rests on something that did not happen
    for rule in all_rules().values():
        with gaps.guard(f"check for `{rule.code}`", rule.code):
            diagnoses = [each for each in rule.check(facts) if each.severity == "error" or not errors_only]
            if any(each.rests_on_a_gap for each in diagnoses) and facts.has_hidden_path:
                gaps.add_blind_spot(
                    "A value goes through an index, which this version of torch hides, so the cause of what follows "
                    "from that value cannot be told. torch 2.4 and later show it."
                )
                diagnoses = [each for each in diagnoses if not each.rests_on_a_gap]
            found += [Cause(rule, _weighed(facts, rule, each), _leaves_of(facts, each)) for each in diagnoses]
    return found


def _at_its_layer(facts: Facts, diagnosis: Diagnosis) -> Diagnosis:
    spot = diagnosis.spot
    places = [facts.flow.ops[key].place for key in spot.ops[:1]]
    places += [facts.node_place(spot.backward, node) for node in spot.nodes[:1]] if spot.backward else []
    if not places or places[0].site != diagnosis.site:
        return diagnosis
    related = [(diagnosis.site, "the layer runs here"), *diagnosis.related]
    return replace(diagnosis, site=layer_line(facts, places[0]), related=related)


def _weighed(facts: Facts, rule: Rule, diagnosis: Diagnosis) -> Diagnosis:
    diagnosis = _at_its_layer(facts, diagnosis) if rule.blames_a_layer else diagnosis
    if diagnosis.severity != "warning":
        return diagnosis
    if facts.error is NOTHING_TO_UNSCALE and facts.error in rule.messages:
        return replace(diagnosis, severity="error")  # under a GradScaler, what is otherwise a silent fault raises
    if diagnosis.may_start_later:
        return replace(diagnosis, severity="note").adding(
            " The run was cut short, and the code may start this part later, as it does after a warm-up. "
            "Let it make more steps to find out."
        )
    return diagnosis


def _leaves_of(facts: Facts, diagnosis: Diagnosis) -> frozenset[int]:
    spot = diagnosis.spot
    below = backward_graph.leaves_below(spot.backward.graph, spot.nodes) if spot.backward else ()
    return frozenset({*diagnosis.leaves, *diagnosis.concerns, *spot.leaves, *below})


def _follows_from(cause: Cause, earlier: list[Cause]) -> bool:
    rule, diagnosis, _ = cause
    if diagnosis.severity == "error":
        return rule.stage is Stage.UNEXPLAINED and bool(earlier)
    accounted_for = {key for each in earlier if each.diagnosis.reason for key in each.diagnosis.leaves}
    # Any bug can spoil the course of the loss, so what is concluded from that course holds only where there is none.
    is_circumstantial = (diagnosis.stage or rule.stage) in _FROM_THE_COURSE_OF_THE_LOSS
    return bool(diagnosis.leaves and accounted_for.issuperset(diagnosis.leaves)) or any(
        is_circumstantial or rule.code in each.rule.causes for each in _related_alarms(cause, earlier)
    )


def _cause_behind(cause: Cause, shown: list[Cause]) -> Cause | None:
    return next((each for each in _related_alarms(cause, shown) if cause.rule.code in each.rule.causes), None)


def _related_alarms(cause: Cause, others: list[Cause]) -> list[Cause]:
    sites = set(cause.diagnosis.sites)
    alarms = (each for each in others if each.diagnosis.severity != "note")
    return [
        each for each in alarms if not (cause.leaves.isdisjoint(each.leaves) and sites.isdisjoint(each.diagnosis.sites))
    ]


def _is_silenced(facts: Facts, cause: Cause, ignore: Collection[str]) -> bool:
    code = cause.rule.code
    comments = (_IGNORE.search(facts.code.location(site).source) for site in cause.diagnosis.sites)
    return code in ignore or any(code in re.split(r"[,\s]+", each[1]) for each in comments if each)
