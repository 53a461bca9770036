"""Tracing stops when the steps repeat, and comes back when something changes."""

import pytest
from recording.long_loop import loop
from recording.test_bystanders import traces  # noqa: F401
from shell import blamed

from gradwidget.capture import schedule


@pytest.fixture(autouse=True)
def _small_budgets(monkeypatch):
    monkeypatch.setattr(schedule, "SMALL_BUDGET", 50)
    monkeypatch.setattr(schedule, "LISTENING", 600)


@pytest.fixture
def traced(shell, traces):  # noqa: F811
    def steps(cell, options=""):
        assert blamed(shell.check(cell, options)) == []
        return [each.iteration for each in traces[-1].passes if each.traced]

    return steps


def test_tracing_stops_once_steps_repeat(traced):
    assert traced(loop(30)) == [1, 2, 3, 4]
    assert traced(loop(30), "--steps 20") == [*range(1, 21)]


def test_tracing_goes_on_while_a_parameter_has_had_no_gradient(traced):
    spare = "if step == 1: opt.add_param_group({'params': (spare := torch.ones(1, requires_grad=True))})"
    assert traced(loop(30, 20, before=spare, after="if late: loss = loss + spare.sum()"))[:20] == [*range(1, 21)]


def test_graphs_of_varying_size_are_no_news(traced):
    steps = traced(loop(120, between="for _ in range(step % 37): hidden = hidden + 0"))
    assert len([step for step in steps if step > 20]) <= 3 * schedule.WINDOW


def test_new_line_is_traced_the_first_time_that_it_runs(shell):
    cut = "if late: loss = loss.detach()"
    report = shell.check(loop(30, 15, after=cut))
    assert (blamed(report), report.findings[0].step) == ([("graph-detached", cut)], 15)


@pytest.mark.parametrize(
    "change",
    [
        "net.eval().train()",
        "torch.no_grad()(net)(x)",
        "net.requires_grad_()",
        "net.load_state_dict(net.state_dict())",
        "opt.add_param_group({'params': []})",
    ],
)
def test_new_stage_brings_tracing_back_once(traced, change):
    steps = traced(loop(80, 60, afterwards=f"if late: {change}"))
    assert 62 in steps and 75 not in steps


def test_long_evaluation_is_cut_short_and_the_steps_after_it_are_traced(traced, traces):  # noqa: F811
    steps = traced(loop(70, afterwards="if step == 60: torch.no_grad()(lambda: [net(x) for _ in range(1000)])()"))
    assert 62 in steps
    assert len(traces[-1].ops) < 2 * schedule.STALE_LIMIT
