"""The limits of a long or large run. They are made small here, so that they are reached soon."""

import subprocess
import sys
import tracemalloc

import pytest
from recording.long_loop import FAULTS, LATE, loop
from shell import blamed

from gradwidget.capture import internals, retention, schedule
from gradwidget.capture.hooks import mode


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(schedule, "BUDGET", 300)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [name for name in FAULTS if name != "no zero_grad"])
def test_trace_all_gives_the_line_however_long_the_run(shell, monkeypatch, fault):
    monkeypatch.setattr(retention, "KEPT", 500)
    code, part, text, _, _ = FAULTS[fault]
    report = shell.check(loop(LATE + 200, **{part: text}), "--trace all")
    assert blamed(report) == [(code, text)], report


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--trace all"])
def test_history_is_bounded_and_the_report_says_so(shell, monkeypatch, options):
    monkeypatch.setattr(retention, "KEPT", 500)
    report = shell.check(loop(2000), options)
    assert report.verdict.level == "healthy"
    assert report.history.total_steps == 2000
    assert len(report.history.losses) < 300
    assert len(report.parameters[0].history) < 70
    assert report.parameters[0].grad_norm == pytest.approx(shell.variables["net"][0].weight.grad.norm().item())
    assert len(set(report.gaps) - {gap.text for gap in internals.missing()}) == 1


@pytest.mark.slow
def test_trace_all_stops_growing(shell, monkeypatch):
    monkeypatch.setattr(retention, "KEPT", 500)
    monkeypatch.setattr("gradwidget.capture.data.batches.MOST_BATCHES", 32)
    note = "if step % 600 == 0: sizes.append(tracemalloc.get_traced_memory()[0])"
    # Objects of the user's that stay take the addresses of freed tensors, so that new tensors get new ids.
    keep = "holes[step] = net[2].bias.detach().clone().untyped_storage(), None; holes.pop(step - 50, None)"
    shell.must_run("import tracemalloc; sizes, holes = [], {}")
    tracemalloc.start()
    try:
        shell.check(loop(1800, before=keep, after=note), "--trace all")
    finally:
        tracemalloc.stop()
    _, earlier, later = shell.variables["sizes"]
    assert later - earlier < 600 * 100  # a step that is kept takes 5,000 bytes


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--trace all"])
@pytest.mark.parametrize("fault", ["NaN loss", "NaN gradient"])
def test_overflows_that_a_scaler_provokes_do_not_hide_a_later_nan(shell, monkeypatch, fault, options):
    monkeypatch.setattr(retention, "KEPT", 500)
    code, part, text, has_line, step = FAULTS[fault]
    shell.must_run("scaler = torch.amp.GradScaler('cpu')")
    overflow = "if step in (2, 100, 150): scaler.update(3e38)\n    if step in (3, 101, 151): scaler.update(8.0)"
    scaled = {"backward": "scaler.scale(loss * 100).backward()", "update": "scaler.step(opt); scaler.update()"}
    report = shell.check(loop(LATE + 200, **{part: text}, before=overflow, **scaled).replace("0.01", "1e-5"), options)
    ((found, line),) = blamed(report)
    assert (found, report.findings[0].step) == (code, step), report
    assert line in ([text] if has_line or options else [text, None]), report


@pytest.mark.parametrize(("operations", "steps"), [(600, 7), (400, 20)])
def test_trace_all_keeps_the_start_of_a_large_step(shell, monkeypatch, operations, steps):
    monkeypatch.setattr(retention, "KEPT", 500)
    fault = "if step == 6: hidden = (hidden - 2).log()"
    cell = loop(steps, between=f"{fault}\n    for _ in range({operations}): hidden = hidden + 0")
    assert blamed(shell.check(cell, "--trace all")) == [("nan-gradient", fault)]


def test_same_cell_gives_the_same_report(shell):
    first, second = (shell.check("torch.manual_seed(0)\n" + loop()) for _ in range(2))
    assert (first.parameters, first.history, first.gaps) == (second.parameters, second.history, second.gaps)


@pytest.mark.parametrize("item", ["torch.randn(3) * 2", "nn.Linear(3, 3)"])
def test_long_preparation_leaves_the_first_step_traced(shell, monkeypatch, item):
    monkeypatch.setattr(mode, "IDLE_LIMIT", 100)
    monkeypatch.setattr(mode, "STEP_LIMIT", 300)
    cut = "out = nn.Linear(3, 1)(torch.ones(3)).detach()"
    report = shell.check(f"made = [{item} for _ in range(1000)]\n{cut}\nout.backward()")
    assert blamed(report) == [("graph-detached", cut)]
    assert any("on plain data" in gap for gap in report.gaps)


def test_deep_graph_is_walked_without_recursion(shell, monkeypatch):
    monkeypatch.setattr(mode, "STEP_LIMIT", 1000)
    report = shell.check(
        "h = w = torch.ones(2, requires_grad=True)\nfor _ in range(5000):\n    h = h + 1\nh.sum().backward()"
    )
    assert report.verdict.level == "healthy"
    assert report.graphs[0].omitted > 0
    assert any("tracing paused" in gap for gap in report.gaps)


def test_deep_graph_is_freed_without_overflowing_the_stack():
    script = """\
import threading, weakref, torch, gradwidget

def train():
    h = w = torch.ones(2, requires_grad=True)
    for _ in range(30_000):
        h = h + 1
    with gradwidget.watch():
        h.sum().backward()
    memory = weakref.ref(w.untyped_storage())
    del h, w
    print("freed" if memory() is None else "kept")

threading.stack_size(1 << 20)
threading.Thread(target=train).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "freed\n"), done.stderr
