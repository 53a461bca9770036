"""Whether a new object gets the `id()` of a freed one is a matter of chance, and no report may depend on it."""

import contextlib

import pytest
import torch
from torch import nn

import gradwidget
from gradwidget.capture import schedule, state, step_counter
from gradwidget.capture.hooks import optimizers
from gradwidget.capture.learning import eval_calls
from gradwidget.capture.recorder import Recorder
from gradwidget.data.options import Options


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(schedule, "BUDGET", 300)
    monkeypatch.setattr(schedule, "LISTENING", 0)


def hand_on_ids(monkeypatch):
    """As an allocator may. The programs below are done with each of these objects before they make the next."""

    def one_for_each_class(value):
        return id(type(value) if isinstance(value, torch.optim.Optimizer | nn.Module) else value)

    for module in (step_counter, optimizers, eval_calls):
        monkeypatch.setattr(module, "id", one_for_each_class, raising=False)


def train_in_stages(stages, steps, first_uncleared=None):
    torch.manual_seed(0)
    net, x = nn.Linear(4, 4), torch.randn(16, 4)
    with gradwidget.watch() as watcher:
        for stage in range(stages):
            optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
            for step in range(stage * steps + 1, (stage + 1) * steps + 1):
                if step < (first_uncleared or step + 1):
                    optimizer.zero_grad()
                (net(x) - x).square().mean().backward()
                optimizer.step()
    return watcher.report


def test_late_fault_is_found_under_an_optimizer_with_the_id_of_the_last(monkeypatch):
    apart = train_in_stages(2, 150, first_uncleared=290)
    hand_on_ids(monkeypatch)
    alike = train_in_stages(2, 150, first_uncleared=290)
    assert [(each.code, each.step) for each in alike.findings] == [("missing-zero-grad", 290)]
    assert (alike.history, alike.parameters) == (apart.history, apart.parameters)


def test_endless_new_optimizers_are_counted_and_stop_looking_new(monkeypatch):
    observed = set()
    monkeypatch.setattr(optimizers, "MOST_OPTIMIZERS", 5)
    monkeypatch.setattr(schedule.Schedule, "observe", lambda self, pattern, size=0: observed.add(pattern))
    assert train_in_stages(50, 2).history.total_steps == 100
    assert len(observed) < 15


def test_eval_is_noted_for_a_model_with_the_id_of_the_last(monkeypatch):
    hand_on_ids(monkeypatch)
    recorder = Recorder(lambda files: {}, Options(), None)
    recorder.start(None)
    try:
        for _ in range(3):
            nn.Linear(2, 2).eval().eval()
    finally:
        recorder.stop()
    assert len({each.module for each in recorder.finish([], None).eval_calls}) == 3


def fail_twice(first, second):
    with pytest.raises(RuntimeError), gradwidget.watch() as watcher:
        with contextlib.suppress(RuntimeError):
            first()
        second()
    return watcher.report


def test_error_is_not_taken_for_a_caught_backward_with_its_id(monkeypatch):
    monkeypatch.setattr(state, "id", lambda error: 1, raising=False)
    weight = torch.ones(3, requires_grad=True)
    (loss := weight.exp().sum()).backward()
    (finding,) = fail_twice(loss.backward, lambda: (weight * 2).backward()).findings
    assert (finding.code, "has 3 elements" in finding.title) == ("non-scalar-backward", True)


def test_error_is_not_taken_for_a_caught_operation_with_its_id(monkeypatch):
    monkeypatch.setattr(state, "id", lambda error: 1, raising=False)
    weight = torch.ones(3, requires_grad=True)

    def refuse():
        raise RuntimeError("mat1 and mat2 shapes cannot be multiplied (7x7 and 9x9)")

    report = fail_twice(lambda: torch.ones(2, 5) @ weight.expand(3, 3), refuse)
    assert not any("@" in each.location.source for each in report.findings if each.location)
