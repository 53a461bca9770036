"""On an accelerator, numbers wait on the device and arrive in batches. Without one, the CPU plays its part."""

import pytest
import torch
from shell import blamed

from gradwidget.capture.tensors import measure
from gradwidget.rules import all_rules

NEED_NUMBERS = ("nan-gradient", "zero-gradient", "exploding-gradient", "vanishing-gradient", "missing-zero-grad")
NEED_NUMBERS += ("symmetric-init", "zero-second-derivative")
TRAINING = """\
net = nn.Sequential(*(nn.Linear(4, 4) for _ in range(10)))
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for x in torch.randn(30, 8, 4):
    opt.zero_grad()
    net(x).square().mean().backward()
    opt.step()
"""


@pytest.fixture(params=["stand-in", "cuda"])
def far_shell(request, shell, monkeypatch):
    if request.param == "stand-in":
        monkeypatch.setattr(measure, "is_at_hand", lambda tensor: False)
        yield shell
    elif torch.cuda.is_available():
        with torch.device("cuda"):
            yield shell
    else:
        pytest.skip("no GPU")


@pytest.mark.parametrize("code", NEED_NUMBERS)
def test_rules_that_need_numbers_still_get_them(far_shell, code):
    rule = all_rules()[code]
    assert [found for found, _ in blamed(far_shell.check(rule.program(repaired=False)))] == [code]
    assert blamed(far_shell.check(rule.program(repaired=True))) == []


def test_numbers_arrive_in_a_few_transfers(far_shell, monkeypatch):
    flushes, flush = [], measure.Meter.flush
    monkeypatch.setattr(measure.Meter, "flush", lambda meter: flushes.append(flush(meter)))
    report = far_shell.check(TRAINING)
    expected = [each.grad.norm().item() for each in far_shell.variables["net"].parameters()]
    assert [each.grad_norm for each in report.parameters] == pytest.approx(expected, rel=1e-4)
    assert len(report.history.losses) == 30
    assert 1 <= len(flushes) <= 2
