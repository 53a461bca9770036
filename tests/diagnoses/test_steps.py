"""A step is an update, where the run makes any."""

import pytest

from gradwidget.capture import schedule

SETUP = """\
net, other, x = nn.Linear(3, 1), nn.Sequential(nn.Linear(3, 1), nn.Tanh()), torch.randn(4, 3)
opt, second = (torch.optim.SGD(each.parameters(), lr=0.01) for each in (net, other))
def backward(model): model(x).square().mean().backward()
def update(optimizer): optimizer.step(); optimizer.zero_grad()
@torch.no_grad()
def by_hand():
    for p in net.parameters():
        p -= 0.01 * p.grad
        p.grad = None
def closure():
    opt.zero_grad(); loss = net(x).square().mean(); loss.backward(); return loss
"""
RUNS = {
    "accumulation": ("for i in range(162):\n    backward(net)\n    if i % 2: update(opt)", 81),
    "a batch left over": ("for i in range(163):\n    backward(net)\n    if i % 2: update(opt)", 81),
    "by hand": ("for i in range(162):\n    backward(net)\n    if i % 2: by_hand()", 81),
    "no update": ("for i in range(81): backward(net)", 81),
    "turns": ("for i in range(81):\n    backward(net); update(opt)\n    backward(other); update(second)", 81),
    "rare turns": (
        "for i in range(81):\n    backward(net); update(opt)\n    if i % 5 == 4: backward(other); update(second)",
        81,
    ),
    "stages": (
        "for i in range(40): backward(net); update(opt)\nfor i in range(41): backward(other); update(second)",
        81,
    ),
    "unrolled": ("backward(net); update(opt)\nbackward(net); update(opt)", 2),
    "closure": (
        "opt = torch.optim.LBFGS(net.parameters(), lr=0.1, max_iter=4)\nfor i in range(3): opt.step(closure)",
        3,
    ),
}


@pytest.fixture(params=[schedule.BUDGET, 200], ids=["traced", "mostly untraced"])
def shell(shell, request, monkeypatch):
    monkeypatch.setattr(schedule, "BUDGET", request.param)
    shell.must_run(SETUP)
    return shell


@pytest.mark.parametrize(("cell", "steps"), RUNS.values(), ids=RUNS)
def test_count(shell, cell, steps):
    report = shell.check(cell)
    assert report.verdict.level == "healthy"
    assert f" in {steps} steps" in report.verdict.text or "training runs" in report.verdict.text
    assert report.history.total_steps == steps >= report.history.steps[-1]
    assert list(report.history.loss_steps) == sorted(set(report.history.loss_steps))


@pytest.mark.parametrize("fault", ["x = x * float('nan')", "net.requires_grad_(False)"])
def test_finding_under_accumulation_names_its_update(shell, fault):
    report = shell.check(
        f"for i in range(400):\n    if i == 301: {fault}\n    backward(net)\n    if i % 4 == 3: update(opt)"
    )
    assert report.findings[0].step == report.history.first_bad_step == 76


def test_two_backward_calls_on_one_line_are_two(shell):
    report = shell.check("for _ in range(9):\n    net(x).sum().backward(); net(x).mean().backward()")
    assert (report.history.total_steps, len(report.graphs)) == (9, 2)
