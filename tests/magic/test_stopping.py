"""`--steps` and `watch(steps=...)`."""

import builtins
import sys

import pytest
import torch
from shell import alarms

import gradwidget

SETUP = """\
net, other, x, rounds = nn.Linear(3, 1), nn.Linear(3, 1), torch.randn(4, 3), []
def backward(model): model(x).square().mean().backward()
def update(optimizer): optimizer.step(); optimizer.zero_grad()
def sgd(model): return torch.optim.SGD(model.parameters(), lr=1e-4)
"""
BY_HAND = "backward(net)\n    for p in net.parameters(): p.data -= 0.01 * p.grad; p.grad = None"
# name: (above the loop, its body, the rounds that begin, the codes)
LOOPS = {
    "plain": ("opt = sgd(net)", "backward(net); update(opt)", 3, []),
    "accumulation": ("opt = sgd(net)", "backward(net)\n    if len(rounds) % 8 == 0: update(opt)", 24, []),
    "turns": ("a, b = sgd(net), sgd(other)", "backward(net); update(a)\n    backward(other); update(b)", 3, []),
    "by hand": ("", BY_HAND, 4, []),
    "no step": ("opt = sgd(net)", "opt.zero_grad(); backward(net)", 101, ["step-order"]),
    "no backward": ("opt = sgd(net)", "net(x); update(opt)", 3, ["step-order"]),
}


@pytest.mark.parametrize(("above", "body", "rounds", "codes"), LOOPS.values(), ids=LOOPS)
def test_endless_loop_ends_without_an_error(shell, above, body, rounds, codes):
    shell.must_run(SETUP + above)
    ran = shell.run(f"%%gradcheck --steps 3\nwhile True:\n    rounds.append(1)\n    {body}\nprint('saved')")
    assert (ran.error, ran.printed, ran.stderr, len(shell.variables["rounds"])) == (None, "", "", rounds)
    report = gradwidget.last_report()
    assert ([each.code for each in alarms(report)], report.error) == (codes, None)
    assert codes or (report.verdict.level, " in 3 steps" in report.verdict.text) == ("healthy", True)
    assert any("stopped early" in gap for gap in report.gaps)
    assert shell.ipython.custom_exceptions == ()


@pytest.mark.parametrize("steps", [1, 2])
def test_each_optimizer_gets_its_turn_in_the_last_step(shell, steps):
    above, body, _, _ = LOOPS["turns"]
    shell.must_run(SETUP + above + "\nstart = other.bias.item()")
    report = shell.check(f"while True:\n    {body}", f"--steps {steps}")
    assert all(each.update_ratio for each in report.parameters)


def test_block_ends_and_only_the_watch_that_asked_for_it(shell):
    shell.must_run(
        SETUP
        + """\
import gradwidget
opt = sgd(net)
with gradwidget.watch(steps=2) as outer:
    with gradwidget.watch() as inner:
        while True: backward(net); update(opt)
    rounds.append("inside")
rounds.append("after")"""
    )
    assert shell.variables["rounds"] == ["after"]
    assert shell.variables["outer"].report.history.total_steps == 2


@pytest.mark.parametrize("value", ["0", "-1", "2.5", "many"])
def test_bad_count_is_refused(shell, value):
    assert "at least 1" in str(shell.run(f"%%gradcheck --steps={value}\npass").error)
    with pytest.raises(ValueError, match="at least 1"):
        gradwidget.watch(steps=value)


def test_block_is_told_what_to_type_in_a_block(shell):
    shell.must_run(SETUP + "import gradwidget\nwith gradwidget.watch() as w:\n    for _ in range(6000): backward(net)")
    assert '`trace="all"` traces every step' in shell.variables["w"].report.gaps[-1]


def test_library_folder_in_the_settings(shell, tmp_path, monkeypatch):
    (tmp_path / "borrowed.py").write_text("def score(out):\n    return out.detach().sum()")
    monkeypatch.syspath_prepend(tmp_path)
    shell.must_run(SETUP + "import borrowed", f"%config Gradcheck.library = [{str(tmp_path)!r}]")
    assert shell.check("loss = borrowed.score(net(x))\nloss.backward()").findings[0].location.line == 2


STEP = "backward(net); update(opt)"
SAVE = "torch.save(net.state_dict(), 'model.pt')"
# name: (the cell, whether some of its code runs after the stop)
UNWINDING = {
    "bare except": (f"for _ in range(300):\n    try: {STEP}\n    except: continue\n{SAVE}", True),
    "retry for ever": (f"while True:\n    try: {STEP}\n    except BaseException:\n        pass\n{SAVE}", True),
    "retry twice over": (
        f"while True:\n    try:\n        while True:\n            try: {STEP}\n"
        "            except: pass\n    except: pass",
        True,
    ),
    "finally": (f"try:\n    while True: {STEP}\nfinally:\n    {SAVE}", True),
    "opened first": (
        f"try:\n    while True: {STEP}\nfinally:\n    with open('model.pt', 'wb') as file: torch.save(net, file)",
        True,
    ),
    "imported save": (
        f"from torch import save\ntry:\n    while True: {STEP}\nexcept: pass\nsave(net, 'model.pt')",
        True,
    ),
    "trains on": (f"try:\n    while True: {STEP}\nexcept: pass\nopt.step()\n{SAVE}", True),
    "with": (f"with torch.autocast('cpu'):\n    try:\n        while True: {STEP}\n    except Exception: pass", False),
    "%run": (f"%run -i train.py\n{SAVE}", False),
    "task group": (
        f"import asyncio\nasync def train():\n    while True: {STEP}\n"
        f"async with asyncio.TaskGroup() as group:\n    group.create_task(train())\n{SAVE}",
        False,
    ),
    "thread": (
        f"import threading\ndef train():\n    while True: {STEP}\n"
        f"(thread := threading.Thread(target=train)).start()\nthread.join()\n{SAVE}",
        True,
    ),
}


@pytest.mark.parametrize(("cell", "goes_on"), UNWINDING.values(), ids=UNWINDING)
def test_the_stop_sticks(shell, tmp_path, monkeypatch, cell, goes_on):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.pt").write_text("trained")
    (tmp_path / "train.py").write_text(f"while True: {STEP}")
    shell.must_run(SETUP + "opt = sgd(net)\nopt.register_step_post_hook(lambda *_: rounds.append(1))")
    before = sys.gettrace(), builtins.open, torch.nn.Module.state_dict
    ran = shell.run(f"%%gradcheck --quiet --steps 3\n{cell}")
    report = gradwidget.last_report()
    assert (ran.error, ran.stderr, report.error, len(shell.variables["rounds"])) == (None, "", None, 3)
    assert (tmp_path / "model.pt").read_text() == "trained"
    assert any("did not run" in gap for gap in report.gaps) != goes_on, report.gaps
    assert (sys.gettrace(), builtins.open, torch.nn.Module.state_dict) == before
    assert not torch.is_autocast_cpu_enabled()
    shell.must_run(SAVE)
    assert (tmp_path / "model.pt").read_bytes() != b"trained"


@pytest.mark.parametrize("above", ["", "backward(net)", "opt = sgd(net)", "opt = sgd(net); backward(net); update(opt)"])
def test_loop_on_autograd_grad_is_stopped(shell, above):
    shell.must_run(SETUP)
    loop = "while len(rounds) < 5000:\n    rounds.append(1)\n"
    loop += "    net.weight.data -= 0.01 * torch.autograd.grad(net(x).square().mean(), net.weight)[0]"
    shell.check(f"{above}\n{loop}", "--steps 3")
    assert len(shell.variables["rounds"]) < 2500
