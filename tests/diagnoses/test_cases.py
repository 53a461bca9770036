"""Every case in tests/cases, judged on its stored trace. What a header excuses must go on failing."""

import pytest
from diagnoses import casebook, plain, scoring, stored
from shell import alarms

BUGS = [case for case in casebook.ALL if case.codes]
WITH_A_TWIN = [case for case in BUGS if case.has_twin]
CORRECT = [case for case in casebook.ALL if not case.codes]
UNCOMPARED = [case for case in casebook.ALL if case.folder == "long"]
del UNCOMPARED[::16]  # a long case takes seconds, so only these few are also compared with a plain run


def report_of(case, repaired=False):
    return stored.report_of(case.program(repaired), case not in UNCOMPARED)


def after_its_advice(case, report):
    """The line ran while nothing was traced, and the report must say how to get it."""
    advice, program = case.header["needs"], case.program()
    assert scoring.misses(case, report), f"the case no longer needs `{advice}`"
    assert advice in report.findings[0].what + report.findings[0].fix, report
    changed = {"setup": (advice, *program.setup)} if advice.startswith("%") else {"options": advice}
    return stored.report_of(program._replace(**changed), False)


@pytest.mark.parametrize("case", casebook.parameters(BUGS))
def test_bug_gets_its_cause_and_line_and_no_other_alarm(case):
    scoring.skip_if_another_torch_lacks_the_bug(case)
    report, needs = report_of(case), case.header.get("needs")
    if needs in ("--trace all", "%gradcheck on"):
        report = after_its_advice(case, report)
    missed = scoring.misses(case, report)
    if needs in scoring.HIDDEN:
        assert missed and missed <= scoring.HIDDEN[needs], report
        assert needs != "indexing" or any("hides indexing" in gap for gap in report.gaps)
        assert {each.code for each in alarms(report)} <= {*case.codes, "autograd-error"}, report
        pytest.xfail(f"this version of torch hides {needs}")
    assert missed == set(case.header.get("misses", "").split()), report
    if alarms(report):
        first = report.findings[0]
        assert first.what and first.fix and "…" not in first.title + first.what + first.fix
        assert report.verdict.level == first.severity
        assert not (first.patch and first.location and first.location.guessed)
        if first.patch:
            assert_is_repaired(case, case.patched(first.patch, 4 if needs == "%gradcheck on" else 3))
    if missed:
        pytest.xfail(f"the header says that the report misses the {' and the '.join(sorted(missed))}")


def assert_is_repaired(case, patched):
    assert scoring.fault_of_patch(case, patched) is None, "\n".join((*patched.setup, patched.cell))
    if not case.proof and "raises" not in case.header:
        broken, twin = (plain.outcome(case.program(repaired), "") for repaired in (False, True))
        assert not broken.ends_like(twin), "the twin's numbers cannot show this bug, so the case needs a proof"
    if patched != case.program(repaired=True):
        assert alarms(report := stored.report_of(patched, False)) == [], report


@pytest.mark.parametrize("case", casebook.parameters(WITH_A_TWIN + CORRECT))
def test_repaired_twin_or_correct_program_is_healthy(case):
    report = report_of(case, repaired=True)
    assert (report.error, alarms(report)) == (None, []), report
    is_unknown = case.header.get("verdict") in ("not-learning", "unknown", *scoring.HIDDEN)
    assert report.verdict.level == ("unknown" if is_unknown else "healthy"), report


@pytest.mark.parametrize("case", casebook.parameters(case for case in WITH_A_TWIN if case.proof))
def test_proof_holds_for_the_bug_and_not_for_its_twin(case):
    scoring.skip_if_another_torch_lacks_the_bug(case)
    broken, twin = (plain.outcome(case.program(repaired), case.proof) for repaired in (False, True))
    assert (broken.error, broken.proof, twin.error, twin.proof) == (None, True, None, False)
