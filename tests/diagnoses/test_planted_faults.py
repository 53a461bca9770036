import pytest
from diagnoses import programs
from hypothesis import given, settings
from hypothesis import strategies as st
from sameness import checked_and_unchanged, run
from shell import alarms

SEEDS = st.integers(0, 10**6)
seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.slow
@given(SEEDS)
@settings(seeded, max_examples=40)
def test_healthy_program_is_quiet_and_unchanged(seed):
    program = programs.build(seed)
    report = checked_and_unchanged(program.setup, program.cell)
    assert report.verdict.level == "healthy", f"{program.cell}\n{report}"


@pytest.mark.slow
@pytest.mark.parametrize("fault", programs.CODES)
@given(SEEDS)
@settings(seeded, max_examples=6)
def test_planted_fault_gets_its_code_and_line_alone(fault, seed):
    program = programs.build(seed, fault)
    _, report = run(program.setup, program.cell, "")
    found = [
        (each.code, each.location and (each.location.line, each.location.source.strip())) for each in alarms(report)
    ]
    assert found == [(programs.CODES[fault], *program.planted)], "\n".join([*program.setup, program.cell, str(report)])
