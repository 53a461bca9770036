"""Faults that start once detailed tracing has stopped. The budget is made small, so that "late" comes soon."""

import pytest
from recording.long_loop import FAULTS, LATE, loop
from shell import blamed

from gradwidget.capture import schedule

# These show only in one step that is not traced. test_long_runs.py checks that `--trace all` gives their lines.
OUT_OF_VIEW = {"cut loss", "rewrapped", "compared", "constant", "in place", "by index", "NaN once"}


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(schedule, "BUDGET", 300)


@pytest.mark.parametrize("fault", FAULTS)
def test_late_fault_gets_its_cause_and_step_and_never_a_wrong_line(shell, fault):
    code, part, text, has_line, step = FAULTS[fault]
    report = shell.check(loop(**{part: text}))
    ((found, line),) = blamed(report)
    if fault in OUT_OF_VIEW:
        assert (found in (code, "autograd-error"), line, report.findings[0].step) == (True, None, step), report
        assert "--trace all" in report.findings[0].what + report.findings[0].fix
        return
    assert (found, report.findings[0].step) == (code, step), report
    assert line in ([text] if has_line else [text, None, "loss.backward()" * (fault == "no zero_grad")]), report
    assert any("--trace all" in gap for gap in report.gaps)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cut layer", "cut term", "hoarded", "wiped", "no step"])
def test_fault_may_start_at_any_step_around_a_planned_window(shell, fault):
    code, part, text, _, _ = FAULTS[fault]
    planned = next(step for step in shell.check(loop(100)).history.steps if step > 40)
    for late in range(planned - 2, planned + 6):
        report = shell.check(loop(100, late, **{part: text}))
        assert (blamed(report), report.findings[0].step) == ([(code, text)], late), report


def test_cut_that_ends_unseen_is_not_taken_for_a_lasting_one(shell):
    assert shell.check(loop(between="if LATE <= step < LATE + 20: hidden = hidden.detach()")).findings == ()


def test_late_lack_of_backward(shell):
    report = shell.check(loop(backward="if not late: loss.backward()"))
    assert (blamed(report), report.findings[0].step) == ([("step-order", "opt.step()")], LATE)


def test_layer_that_is_replaced_late(shell):
    (finding,) = shell.check(loop(before=f"if step == {LATE}: net[2] = nn.Linear(8, 1)")).findings
    assert (finding.code, finding.step, finding.title) == ("not-in-optimizer", LATE, "No optimizer updates `net.2`")
    assert "created after" in finding.what


def test_branch_that_is_retired_late_is_a_note(shell):
    (finding,) = shell.check(loop(between="if late: hidden = x.repeat(1, 2)")).findings
    assert (finding.severity, finding.code, finding.step) == ("note", "unused-parameter", LATE)


def test_loss_that_settles_on_a_floor_is_no_stall(shell):
    floor, wall = (loop(600, after=f"{when}loss = loss.clamp(min=0.5)") for when in ("", "if late: "))
    assert blamed(shell.check(floor)) == []
    assert blamed(shell.check(wall)) == [("zero-gradient", "if late: loss = loss.clamp(min=0.5)")]


@pytest.mark.parametrize(("tensor", "found"), [("hidden", [("non-leaf-grad", "hidden = net[:2](x)")]), ("x", [])])
def test_late_use_of_a_gradient_that_is_none(shell, tensor, found):
    report = shell.check(loop(afterwards=f"if late: {tensor}.grad.norm()"))
    assert blamed(report) == found
    assert "`.grad`" in report.verdict.text


def test_new_optimizer_brings_tracing_back(shell):
    freeze = "fixed = nn.Linear(4, 1).requires_grad_(False)"
    report = shell.check(f"{loop()}{freeze}\nopt = torch.optim.SGD(fixed.parameters())\nfixed(x).sum().backward()")
    assert blamed(report) == [("nothing-requires-grad", freeze)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "parts",
    [
        {"before": "if late: net[0].requires_grad_(False)"},
        {"update": "if not late: opt.step()\n    else: size = net[0].weight.grad.norm()"},
        {"clear": "", "update": "if step % 10 == 0: opt.step(); opt.zero_grad()\nopt.zero_grad()"},
        {"afterwards": "if step % 100 == 0: opt.zero_grad()"},
    ],
    ids=["frozen in part", "gradients studied", "last batches dropped", "a batch skipped now and then"],
)
@pytest.mark.parametrize("options", ["", "--trace all"])
def test_harmless_late_change_is_quiet(shell, parts, options):
    assert shell.check(loop(**parts), options).findings == ()
