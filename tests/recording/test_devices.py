"""Accelerators: simulated here, and real in `make test-gpu`."""

import re

import pytest
import torch
from diagnoses import casebook, scoring
from recording.long_loop import FAULTS, LATE, SHOWS_SAVED, loop
from recording.simulated_device import simulated_device
from sameness import run
from shell import PRELUDE, blamed, fresh_shell

from gradwidget.capture import schedule
from gradwidget.capture.names import libraries
from gradwidget.rules import all_rules

SHORT_CASES = [pytest.param(case, id=case.name) for case in casebook.ALL if case.folder == "cases"]
NEED_NUMBERS = ("nan-gradient", "zero-gradient", "exploding-gradient", "vanishing-gradient", "missing-zero-grad")
NEED_NUMBERS += ("symmetric-init", "zero-second-derivative", "wrong-custom-backward")
NET = """\
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
x, scaler = torch.randn(16, 4), torch.amp.GradScaler("cpu")
opt = torch.optim.SGD(net.parameters(), 0.01)"""
PLAIN = "for _ in range(5):\n    opt.zero_grad()\n    net(x).square().mean().backward()\n    opt.step()"
SCALED = """\
for _ in range(12):
    opt.zero_grad()
    loss = net(x).square().mean()
    scaler.scale(loss).backward()
    scaler.step(opt)
    scaler.update()"""
REPLICAS = """\
import threading
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 8), nn.Linear(8, 1)
    def forward(self, x):
        return self.second(self.first(x).tanh()CHANGE)
class Joined(torch.autograd.Function):
    forward = staticmethod(lambda context, *halves: torch.cat(halves))
    backward = staticmethod(lambda context, gradient: gradient.chunk(2))
def in_threads(halves):
    for at in range(2):
        (thread := threading.Thread(target=lambda: halves.__setitem__(at, net(halves[at])))).start()
        thread.join()
    return Joined.apply(*halves)
net = Model()
opt = torch.optim.SGD(net.parameters(), 0.01)"""


@pytest.fixture
def device():
    with simulated_device() as device:
        yield device


@pytest.mark.slow
@pytest.mark.skipif(not SHOWS_SAVED, reason="this torch does not diagnose every case on the CPU either")
@pytest.mark.parametrize("case", SHORT_CASES)
def test_short_case_on_a_simulated_device(case, device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scoring.skip_if_another_torch_lacks_the_bug(case)
    report = run(*case.program())[1]
    assert not scoring.misses(case, report), report


def behaves_as_on_the_cpu(case):
    setup, cell, _ = case.program()
    with fresh_shell(PRELUDE) as plain:
        *earlier, error = (plain.run(each).error for each in (*setup, cell))
        shows = not case.proof or bool(plain.run(case.proof).value)
    return shows and not any(earlier) and scoring.has_raised(case, error and f"{type(error).__name__}: {error}")


@pytest.mark.gpu
@pytest.mark.parametrize("case", SHORT_CASES)
def test_short_case_on_a_real_device(case, tmp_path, monkeypatch):
    kind = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    if kind is None:
        pytest.skip("there is neither CUDA nor MPS")
    monkeypatch.chdir(tmp_path)
    with torch.device(kind):
        if not behaves_as_on_the_cpu(case):
            pytest.skip("without gradwidget, this program does something else on this device")
        report = run(*case.program())[1]
    assert not scoring.misses(case, report), report


@pytest.mark.parametrize("code", NEED_NUMBERS)
def test_rules_that_need_numbers_still_get_them(device, shell, code):
    rule = all_rules()[code]
    assert [found for found, _ in blamed(shell.check(rule.program(repaired=False), rule.arguments))] == [code]
    assert shell.check(rule.program(repaired=True), rule.arguments).verdict.level == "healthy"


def test_numeric_check_works_without_float64_on_the_device(device, shell):
    cell = """\
class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * x
    @staticmethod
    def backward(context, gradient):
        return gradient
Square.apply(torch.rand(3, requires_grad=True)).sum().backward()"""
    assert [code for code, _ in blamed(shell.check(cell, "--numeric"))] == ["wrong-custom-backward"]


@pytest.mark.parametrize("fault", ["NaN data", "NaN loss"])
def test_late_nan_is_told_as_on_the_cpu(shell, monkeypatch, fault):
    monkeypatch.setattr(schedule, "BUDGET", 300)
    _, part, text, _, _ = FAULTS[fault]
    cell = "torch.manual_seed(0)\n" + loop(LATE + 2, **{part: text})
    on_the_cpu = shell.check(cell)
    with simulated_device():
        report = shell.check(cell)
    assert [(each.title, each.step) for each in report.findings] == [(on_the_cpu.findings[0].title, LATE)]
    assert repr(report.history) == repr(on_the_cpu.history)


def test_nodes_that_backward_makes_belong_to_its_line(device, shell):
    penalty = "(slope,) = torch.autograd.grad(height.sum(), x, create_graph=True)"
    height = "height = net(x.requires_grad_()).exp() * (x - x.detach()).abs().pow(1.5)"
    cell = f"{height}\n{penalty}\nslope.sum().backward()"
    for earlier in ("", "for _ in range(50): net(x)"):
        shell.must_run(NET, earlier)
        assert blamed(shell.check(cell)) == [("nan-gradient", penalty)]


@pytest.mark.parametrize(
    ("change", "titles"),
    [
        ("", []),
        (".detach()", ["The loss does not depend on `net.first`"]),
        (".mul(0).sqrt()", ["`sqrt` has no finite derivative"]),
    ],
)
def test_replicas_in_threads_get_a_gap_and_no_wrong_cause(shell, change, titles):
    shell.must_run(NET, REPLICAS.replace("CHANGE", change))
    report = shell.check(PLAIN.replace("net(x)", "in_threads([*x.chunk(2)])"))
    assert any("nn.DataParallel" in gap for gap in report.gaps)
    assert [re.sub(" (at 0|here)$", "", each.title) for each in report.findings] == titles  # old torch hides the value
    assert not any(each.location for each in report.findings if each.code == "nan-gradient")


def test_nothing_is_read_while_a_cuda_graph_is_captured(device, shell):
    shell.variables["device"] = device
    step = "opt.zero_grad(); net(x).square().mean().backward(); opt.step()"
    report = shell.check(f"{NET}\n{step}\ndevice.is_capturing = True\n{step}\ndevice.is_capturing = False")
    assert (report.error, blamed(report)) == (None, [])
    assert any("CUDA graph" in gap for gap in report.gaps)


def test_lazy_device_compiles_no_more_than_in_the_plain_run(shell):
    pytest.importorskip("torch._lazy.ts_backend").init()
    metrics = pytest.importorskip("torch._lazy.metrics")
    cell = f"{PLAIN}\n    torch._lazy.mark_step()"
    shell.must_run(NET, "net, x = net.to('lazy'), x.to('lazy')\nopt = torch.optim.SGD(net.parameters(), 0.01)", cell)
    metrics.reset()
    report = shell.check(cell)
    assert not metrics.counter_value("UncachedCompile")
    assert (report.verdict.level, any("`lazy` device" in gap for gap in report.gaps)) == ("unknown", True)


def test_scaler_that_skips_every_step_is_not_healthy(shell):
    shell.must_run(NET)
    assert shell.check(SCALED.replace("square()", "mul(0).sqrt()")).verdict.level != "healthy"


def test_losses_are_free_of_the_scalers_factor(shell, monkeypatch):
    monkeypatch.setattr(schedule, "BUDGET", 100)
    report = shell.check(f"{NET}\nlosses = []\n{SCALED}\n    losses.append(loss.item())")
    assert list(report.history.losses) == pytest.approx(shell.variables["losses"], rel=1e-4)


def test_gradients_that_are_wiped_before_a_scalers_step_get_their_cause(shell):
    report = shell.check(NET + "\n" + SCALED.replace("scaler.step(opt)", "net.zero_grad()\n    scaler.step(opt)"))
    assert (report.verdict.level, blamed(report)) == ("error", [("step-order", "net.zero_grad()")]), report


def test_stale_optimizer_under_a_scaler_gets_its_cause(shell):
    stale = "opt = torch.optim.SGD(nn.Linear(8, 1).parameters(), 0.1)"
    report = shell.check(f"{NET}\n{stale}\n{SCALED}")
    assert (report.verdict.level, blamed(report)) == ("error", [("not-in-optimizer", stale)]), report


@pytest.mark.parametrize(
    "text", ["cudnn RNN backward can only be called in training mode", "Attempting to unscale FP16 gradients."]
)
def test_error_of_a_gpu_is_known_to_be_about_gradients(shell, text):
    assert shell.check(f"torch._check(False, lambda: {text!r})").verdict.level == "error"  # raised inside torch


def test_standard_library_is_found_where_it_was_loaded_from():
    assert libraries.is_library(pytest.importorskip("json").dumps.__code__.co_filename, ())
    assert not libraries.is_library(libraries._STANDARD_LIBRARY.rstrip("/\\") + "-scripts/train.py", ())
