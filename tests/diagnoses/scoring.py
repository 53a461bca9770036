"""Whether a report is right about a case, and whether its patch repairs it."""

import re
from pathlib import Path

import pytest
import torch
from diagnoses import plain
from recording.long_loop import SHOWS_SAVED
from shell import alarms

_PINNED = re.search(r"(?m)^torch==(\S+)", (Path(__file__).parents[2] / "requirements/dev.txt").read_text())[1]
IS_PINNED = torch.__version__.partition("+")[0] == _PINNED
# What a case may need and an older torch does not show, with all that the report may then miss.
HIDDEN = {"indexing": {"cause", "line", "patch"}} if torch.__version__ < (2, 4) else {}
HIDDEN |= {} if SHOWS_SAVED else {"saved tensors": {"line", "patch"}}


def has_raised(case, error):
    """The header has the words of the pinned torch. Other versions have their own, so there any error will do."""
    text = case.header.get("raises")
    return bool(text) == bool(error) and (not text or not IS_PINNED or text in error)


def skip_if_another_torch_lacks_the_bug(case):
    if not IS_PINNED and case.proof and not plain.outcome(case.program(), case.proof).proof:
        pytest.skip("this version of torch does not have the bug")


def misses(case, report):
    """Which of "cause", "line" and "patch" the report gets wrong. A further alarm spoils the cause."""
    assert has_raised(case, report.error), report.error
    assert not any("gradwidget failed" in gap for gap in report.gaps), report
    if not case.codes:
        return {"cause"} if alarms(report) else set()
    first, wanted = next(iter(report.findings), None), case.header.get("patch")
    expected_alarms = [] if case.header.get("severity") == "note" else [first]
    if not first or first.code not in case.codes or alarms(report) != expected_alarms:
        return {"cause"}
    line = first.location and (first.location.line, first.location.source.strip())
    missed = {"line"} if case.guilty and line not in case.guilty else set()
    if wanted and (first.patch and case.patched(first.patch)) != {"twin": case.program(True), "none": None}[wanted]:
        missed.add("patch")
    return missed


def fault_of_patch(case, patched):
    """Why plain PyTorch finds that the patched program is no repair, or None."""
    ours, twin = (plain.outcome(each, case.proof) for each in (patched, case.program(repaired=True)))
    if ours.error:
        return f"the patched program raises {ours.error}"
    if ours.proof:
        return "the proof of the bug still holds"
    if idle := twin.learners - ours.learners:
        return f"parameters of the shapes {[*idle]} learn in the twin, and not in the patched program"
    if not case.proof and "raises" not in case.header and not ours.ends_like(twin):
        return "the bug is silent and has no proof, and the patched program does not end with the twin's numbers"
    return None
