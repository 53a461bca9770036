"""The replay gives the step's own loss or is not used, and leaves no mark."""

import gc
import io
import warnings
import weakref

import pytest
import torch
import torch.nn.functional as F
from recording.simulated_device import simulated_device
from sameness import checked_and_unchanged
from shell import alarms
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook

import gradwidget
from gradwidget.capture.keeping import keeper
from gradwidget.data.gaps import STRICT
from gradwidget.experiments import dependence, laboratory, replay, retraining

SETUP = """\
from torch.utils.checkpoint import checkpoint
embed, rnn, out = nn.Embedding(9, 6), nn.GRU(6, 3, batch_first=True, bidirectional=True), nn.Linear(6, 9)
norm, calls = nn.BatchNorm1d(6, affine=False), []
net = nn.ModuleList([embed, rnn, out, norm])
opt = torch.optim.Adam(net.parameters(), 0.01)"""
LOOP = """\
def middle(h):
    {}
for step in range(4):
    ids = torch.randint(9, (4, 8))
    with torch.autocast("cpu", enabled={}):
        h = middle(rnn(embed(ids.narrow(1, 0, 7)))[0].clone())
        loss = F.cross_entropy(out(h).flatten(0, 1), ids.narrow(1, 1, 7).flatten())
    opt.zero_grad()
    loss.backward()
    opt.step()"""
MIDDLES = {
    "dropout": "return F.dropout(h, 0.3) + 0.1 * torch.randn_like(h) + 0.1 * torch.rand(6)",
    "batch norm": "return norm(h.transpose(1, 2)).transpose(1, 2)",
    "in place": "h.narrow(2, 0, 2).mul_(2); total = torch.ones(4, 7, 6); total += h; return total.relu_()",
    "checkpoint": "return checkpoint(lambda x: F.dropout(x.tanh(), 0.2), h, use_reentrant=False)",
    "reentrant checkpoint": "return checkpoint(lambda x: F.dropout(x.tanh(), 0.2), h, use_reentrant=True)",
    "a write to a weight": "out.weight.data.mul_(0.9); return h",
    "a hook": "h.register_hook(calls.append); calls.append(h.sum().item()); return h",
}
CUSTOM = """
class Twice(torch.autograd.Function):
    forward = staticmethod(lambda context, x: calls.append(1) or x * 2)
    backward = staticmethod(lambda context, gradient: calls.append(2) or gradient * 2)"""


@pytest.fixture(autouse=True)
def _short_experiments(monkeypatch):
    monkeypatch.setattr(retraining, "MOST_FITTING_STEPS", 3)
    monkeypatch.setattr(retraining, "MOST_STEPS", 2)
    monkeypatch.setattr(replay, "SAME_LOSS", 0)


def loop(middle="return h", autocast=False):
    return LOOP.format(middle, autocast)


def names(report):
    return {each.name for each in report.experiments}


def assert_all_ran(report):
    assert [each.code for each in alarms(report)] == ["target-leak"], report
    assert names(report) >= {"later positions", "learning rates", "swapped inputs", "one batch"}, report.gaps


@pytest.mark.parametrize("middle", MIDDLES)
def test_replay_is_exact_and_changes_nothing(middle):
    assert_all_ran(checked_and_unchanged([SETUP], loop(MIDDLES[middle]), "--experiments all"))


def test_under_autocast():
    assert_all_ran(checked_and_unchanged([SETUP], loop(MIDDLES["dropout"], autocast=True), "--experiments all"))


def test_on_the_simulated_device():
    with simulated_device():
        assert_all_ran(checked_and_unchanged([SETUP], loop(MIDDLES["batch norm"]), "--experiments all"))


@pytest.mark.parametrize("middle", MIDDLES)
def test_weights_that_are_too_large_to_copy_are_examined_in_place(middle, monkeypatch):
    monkeypatch.setattr(keeper.Keeper, "_copy", lambda *_: False)
    report = checked_and_unchanged([SETUP], loop(MIDDLES[middle]))
    assert ([each.code for each in alarms(report)], names(report)) == (["target-leak"], {"later positions"})


def test_custom_function_and_global_hooks_are_not_called_again():
    counted = []
    with register_optimizer_step_post_hook(lambda *_: counted.append(1)):
        assert_all_ran(checked_and_unchanged([SETUP], loop(), "--experiments all"))
    assert len(counted) == 2 * 4
    report = checked_and_unchanged([SETUP + CUSTOM], loop("return Twice.apply(h)"), "--experiments all")
    assert "later positions" in names(report)
    assert any('"one batch" was not possible' in gap and "custom `Function`" in gap for gap in report.gaps)


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        ("h.detach().numpy()[:] *= 2; return h", "did not give the step's own loss"),
        ("return h + torch.normal(h, 1.0, generator=own)", "computed out of view"),
        ("return h + torch.autograd.grad(h.square().sum(), h, create_graph=True)[0]", "`autograd.grad`"),
    ],
)
def test_step_that_cannot_be_replayed_is_not_used_and_the_report_says_so(middle, reason):
    report = checked_and_unchanged([SETUP, "own = torch.Generator()"], loop(middle) + "\nstate = own.get_state()")
    assert report.experiments == ()
    assert "target-leak" not in {each.code for each in report.findings}
    assert any('"later positions" was not possible' in gap and reason in gap for gap in report.gaps), report.gaps


def test_healthy_run_pays_two_passes_and_off_pays_none(shell, monkeypatch):
    passes, original = [], replay.replay
    for module in (replay, dependence):
        monkeypatch.setattr(module, "replay", lambda *args: passes.append(1) or original(*args))
    shell.must_run(SETUP.replace("6, 3, batch_first=True, bidirectional=True", "6, 6, batch_first=True"))
    cell = loop().replace("(9, (4, 8))", "(1, 9, (4, 8)) * (torch.arange(8) < torch.arange(4, 8).view(4, 1))")
    report = shell.check(cell)
    assert (alarms(report), names(report), len(passes)) == ([], {"later positions", "padding"}, 2)
    assert (shell.check(cell, "--experiments off").experiments, len(passes)) == ((), 2)


def test_unshifted_labels_need_no_experiment(shell):
    shell.must_run(SETUP.replace("6, 3, batch_first=True, bidirectional=True", "6, 6, batch_first=True"))
    report = shell.check(loop().replace("narrow(1, 1, 7)", "narrow(1, 0, 7)"), "--experiments off")
    assert ([each.code for each in alarms(report)], report.experiments) == (["target-leak"], ())


def noise(steps=25):
    net = nn.Linear(4, 2)
    opt = torch.optim.SGD(net.parameters(), lr=0.01)
    for _ in range(steps):
        opt.zero_grad()
        F.cross_entropy(net(torch.randn(64, 4)), torch.randint(2, (64,))).backward()
        opt.step()


def test_nothing_stays_alive_after_the_report(monkeypatch):
    made, keep = [], keeper.Held.keep
    monkeypatch.setattr(keeper.Held, "keep", lambda held: keep(held) or made.append(weakref.ref(held.copy)))
    gc.disable()
    try:
        with gradwidget.watch(experiments="all") as watched:
            noise()
        assert made and not any(each() is not None for each in made)
    finally:
        gc.enable()
    assert "one batch" in names(watched.report)


@pytest.mark.parametrize(
    ("error", "words"),
    [(KeyboardInterrupt, "were interrupted"), (MemoryError, "raised MemoryError"), (KeyError, "raised KeyError")],
)
def test_an_interrupt_or_a_fault_ends_the_experiment_and_keeps_the_report(error, words, monkeypatch):
    def fail(*_):
        torch.rand(1)
        raise error

    monkeypatch.delenv(STRICT)
    monkeypatch.setattr(retraining.Retraining, "fit_one_batch", fail)
    torch.manual_seed(0)
    with gradwidget.watch() as watched:
        noise()
        state = torch.get_rng_state()
    assert torch.equal(state, torch.get_rng_state())
    assert [each.code for each in watched.report.findings] == ["not-learning"]
    assert "learning rates" in names(watched.report)
    assert any(words in gap for gap in watched.report.gaps)


def test_a_fault_while_a_step_is_kept_costs_only_the_experiments(monkeypatch):
    monkeypatch.delenv(STRICT)
    monkeypatch.setattr(keeper.Held, "keep", lambda held: 1 / 0)
    report = checked_and_unchanged([SETUP], loop())
    assert report.verdict.level == "healthy"
    assert any("keeping a step failed" in gap for gap in report.gaps)


def test_long_work_shows_its_progress_on_a_terminal_and_clears_it(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(laboratory, "PATIENCE", -1)
    monkeypatch.setattr("sys.stderr", terminal)
    with gradwidget.watch(experiments="all"):
        noise(3)
    assert "gradcheck: training a copy at the learning rate" in terminal.getvalue()
    assert terminal.getvalue().split("\r")[-2].isspace()


def test_a_warning_of_the_step_is_not_repeated():
    with warnings.catch_warnings(record=True) as shown, gradwidget.watch(experiments="all") as watched:
        warnings.simplefilter("always")
        net = nn.Linear(2, 2)
        F.softmax(net(torch.ones(4, 2))).square().sum().backward()
        torch.optim.SGD(net.parameters(), 0.1).step()
    assert (len(shown), "one batch" in names(watched.report)) == (1, True)
