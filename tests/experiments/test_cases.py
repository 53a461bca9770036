"""Programs that were written by symptom. Their twins, and the healthy ones, must stay quiet."""

from pathlib import Path

import pytest
import torch
from diagnoses.casebook import Case
from sameness import checked_and_unchanged, run
from shell import PRELUDE, alarms, fresh_shell

ALL = [Case(path) for path in sorted(Path(__file__).with_name("cases").rglob("*.py"))]
MISSED = {"digits_stay_at_one_in_four"}  # its loss does fall below chance, so nothing calls for an experiment
WITHOUT_A_PATCH = {"accumulated_steps_at_a_rate_divided_twice"}  # no number in the source is the rate


def cases(are_bugs, *folders):
    for case in (each for each in ALL if bool(each.codes) == are_bugs and each.folder in folders):
        needs_more = any(word in "".join(case.program()[0]) for word in ("transformers", "lightning"))
        marks = [pytest.mark.frameworks] if needs_more else [pytest.mark.slow] * (case.folder == "rates")
        marks += [pytest.mark.xfail(strict=True)] * (case.name in MISSED)
        yield pytest.param(case, id=case.name, marks=marks)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def briefly(case, is_repaired=False):
    """A leak shows in the first step."""
    setup, cell, _ = case.program(is_repaired)
    return run(setup, cell, "--steps 3" if case.folder == "leaks" else "")[1]


@pytest.mark.parametrize("case", [*cases(True, "leaks", "rates")])
def test_bug_gets_its_cause_and_line_and_its_twin_is_quiet(case):
    report = briefly(case)
    if torch.__version__ < (2, 4) and any("was computed out of view" in gap for gap in report.gaps):
        pytest.xfail("this version of torch hides indexing from function modes")
    (finding,) = alarms(report)
    assert finding.code in case.codes, report
    assert (finding.location.line, finding.location.source.strip()) in case.guilty, report
    assert alarms(briefly(case, is_repaired=True)) == []
    assert bool(finding.patch) == (case.folder == "rates" and case.name not in WITHOUT_A_PATCH)
    if finding.patch:
        setup, cell, _ = case.patched(finding.patch)
        with fresh_shell(PRELUDE, *setup, cell) as plain:
            assert plain.run(case.proof).value is False, finding.patch.edits


@pytest.mark.parametrize("case", [*cases(False, "leaks", "rates")])
def test_look_alike_is_quiet(case):
    report = briefly(case)
    assert (report.error, alarms(report)) == (None, []), report


@pytest.mark.slow
@pytest.mark.parametrize("case", [*cases(True, "leaks", "rates"), *cases(False, "leaks")][::3])
def test_all_experiments_change_nothing(case):
    report = checked_and_unchanged(*case.program()[:2], "--experiments all")
    assert report.experiments or any("not possible" in gap for gap in report.gaps)
