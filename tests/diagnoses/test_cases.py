import pytest
from diagnoses import casebook
from sameness import checked_and_unchanged
from shell import alarms

BUGS = [pytest.param(case, id=case.name) for case in casebook.ALL if case.codes]
HEALTHY = [pytest.param(case, id=case.name) for case in casebook.ALL if not case.codes]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", BUGS)
def test_bug_gets_its_cause_and_line(case):
    report = checked_and_unchanged(*case.program())
    assert alarms(report), report
    first = report.findings[0]
    assert first.code in case.codes, report
    if case.guilty:
        assert first.location, report
        assert (first.location.line, first.location.source.strip()) in case.guilty, report
    assert first.what and first.fix
    assert report.verdict.level == first.severity


@pytest.mark.parametrize("case", BUGS)
def test_repaired_twin_is_quiet(case):
    report = checked_and_unchanged(*case.program(repaired=True))
    assert not alarms(report), report


@pytest.mark.parametrize("case", HEALTHY)
def test_healthy_program_is_quiet(case):
    report = checked_and_unchanged(*case.program())
    assert not alarms(report), report
