"""`--steps` and `watch(steps=...)`."""

import pytest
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
