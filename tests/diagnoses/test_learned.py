"""A run is "Healthy" only if its model was seen to learn, and still had at the end."""

import math

import pytest
from shell import alarms

import gradwidget

SETUP = """\
x = torch.randn(128, 8)
y = (x[:, 0] > 0).long()
def mlp(outputs=2): return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, outputs))
def train(net, opt, steps=40, each=lambda step: None, loss=lambda net: F.cross_entropy(net(x), y)):
    for step in range(steps):
        each(step)
        opt.zero_grad()
        loss(net).backward()
        opt.step()
net = mlp()
opt = torch.optim.SGD(net.parameters(), lr=0.3)
"""
LATE = "def each(step):\n    if step == {}:\n        {}\ntrain(net, opt, {}, each)"
ZEROED = "for p in net.parameters(): p.data.zero_()"
LOOP = "for step in range({}):\n    {}\n    opt.zero_grad()\n    loss.backward()\n    opt.step()\n"
CE = "loss = F.cross_entropy(net(x), y)"

NOT_LEARNED = {
    "noise": "y = torch.randint(2, (4096,)); x = torch.randn(4096, 8); train(net, opt)",
    "zeroed late": LATE.format(1400, ZEROED, 1500),
    "zeroed in the last steps": LATE.format(2995, ZEROED, 3000),
    "zeroed afterwards": f"train(net, opt)\n{ZEROED}",
    "one group": "groups = [dict(params=net[0].parameters(), lr=0), dict(params=net[2].parameters())]\n"
    "train(net, torch.optim.SGD(groups, lr=1))",
    "eighth of nine": "for n in range(9):\n    m = mlp()\n"
    "    train(m, torch.optim.SGD(m.parameters(), lr=0.3 * (n != 7)), 150)",
    "signed error": "net = mlp(1); opt = torch.optim.SGD(net.parameters(), lr=0.01)\n"
    "train(net, opt, loss=lambda net: (net(x) - x[:, :1]).mean())",
    "dead": "net[2].bias.data.fill_(-9); train(net, opt, 3, loss=lambda net: F.mse_loss(net(x).relu(), x[:, :2]))",
    "tokens": "table = nn.Embedding(500, 500); nn.init.zeros_(table.weight)\n"
    "opt, ids = torch.optim.SGD(table.parameters(), lr=0.1), lambda: torch.randint(500, (8,))\n"
    "train(table, opt, loss=lambda table: F.cross_entropy(table(ids()), ids()))",
}
BROKEN = {
    "rate of 500 late": (LATE.format(1400, "opt.param_groups[0]['lr'] = 500.0; y[::2] = 1", 1500), None),
    "leap that stays": (
        "opt = torch.optim.Adam(net.parameters(), 1e-3)\n"
        "train(net, opt, 20, lambda step: step == 2 and net[2].weight.data.mul_(-3000))",
        "exploding-gradient",
    ),
    "NaN behind a guard, in a function": (
        "def main():\n    net = mlp().half(); opt = torch.optim.Adam(net.parameters())\n    for _ in range(50):\n"
        "        loss = F.cross_entropy(net(x.half()), y)\n        if not loss.isfinite(): break\n"
        "        opt.zero_grad(); loss.backward(); opt.step()\nmain()",
        "nan-gradient",
    ),
    "NaN after the last step": ("train(net, opt, 900); net[0].bias.data[0] = float('nan')", "nan-gradient"),
    "backward below the loop": (
        "for epoch in range(5):\n    for rows in torch.arange(120).split(4):\n"
        "        loss = F.cross_entropy(net(x[rows]), y[rows])\n    opt.zero_grad(); loss.backward(); opt.step()",
        "step-order",
    ),
    "errors that the loop catches": (
        "for step in range(300):\n    try:\n        opt.zero_grad()\n"
        "        F.cross_entropy(net(x), y if step < 2 else y[:5]).backward()\n        opt.step()\n"
        "    except ValueError:\n        continue",
        None,
    ),
}


@pytest.fixture(autouse=True)
def _setup(shell):
    shell.must_run(SETUP)


def states(report):
    return {each.area: each.state for each in report.checks}


@pytest.mark.parametrize("cell", NOT_LEARNED.values(), ids=NOT_LEARNED)
def test_model_that_did_not_learn_is_not_healthy(shell, cell):
    report = shell.check(cell)
    assert report.verdict.level != "healthy", report
    if not alarms(report):
        assert "not-learning" in [each.code for each in report.findings], report
        assert states(report)["learning"] == "failed"
        with pytest.raises(AssertionError, match="did not learn"):
            report.assert_healthy()


@pytest.mark.parametrize(("cell", "code"), BROKEN.values(), ids=BROKEN)
def test_broken_run_is_not_healthy(shell, cell, code):
    report = shell.check(cell)
    assert report.verdict.level != "healthy", report
    assert code is None or [each.code for each in alarms(report)] == [code], report


def test_not_learning_can_be_ignored(shell):
    shell.check(NOT_LEARNED["noise"]).assert_healthy(ignore="not-learning")
    report = shell.check("train(net, opt)", "--ignore not-learning")
    report.assert_healthy()
    assert (report.verdict.level, "Healthy" in report.verdict.text) == ("healthy", False)


def test_checks_say_what_the_verdict_covers(shell):
    report = shell.check("train(net, opt)")
    assert [each["area"] for each in report.to_dict()["checks"]] == list(states(report))
    assert list(states(report).values())[:3] == ["passed"] * 3
    assert "Passed: gradients, update, learning" in str(report)
    assert states(shell.check("net(x).sum().backward()"))["learning"] == "not checked"


def test_an_interrupt_does_not_hide_the_course_of_the_loss(shell):
    assert "The loss fell from" in shell.check("train(net, opt); raise KeyboardInterrupt").verdict.text
    report = shell.check(NOT_LEARNED["zeroed late"] + "\nraise KeyboardInterrupt")
    assert "did not learn" in report.verdict.text or alarms(report)


@pytest.mark.parametrize("order", ["in turns", "one after another"])
def test_each_model_has_its_own_history(shell, order):
    pairs = "nets = [nn.Linear(8, 1) for _ in range(2)]\nopts = [torch.optim.SGD(n.parameters(), 0.01) for n in nets]\n"
    pairs += "targets = [x[:, :1] / 1e3, x[:, :1] * 1e4]\nnets[0].weight.data /= 1e3; nets[0].bias.data /= 1e3\n"
    rounds, steps = (60, 1) if order == "in turns" else (1, 60)
    report = shell.check(
        f"{pairs}for _ in range({rounds}):\n    for n, o, t in zip(nets, opts, targets):\n"
        f"        train(n, o, {steps}, loss=lambda n: F.mse_loss(n(x), t))"
    )
    assert report.findings == (), report
    assert report.verdict.text.startswith("Healthy: the loss fell in each of 2 training runs"), report


@pytest.mark.parametrize("backward", ["(loss / 4).backward()", "(loss * 0.25).backward()", "loss.backward()"])
def test_the_quoted_loss_is_not_divided_for_accumulation(shell, backward):
    report = shell.check(
        f"logged = []\nfor n in range(120):\n    {CE}\n    logged.append(loss.item())\n    {backward}\n"
        "    if n % 4 == 3: opt.step(); opt.zero_grad()"
    )
    logged = shell.variables["logged"]
    assert report.verdict.text == f"Healthy: the loss fell from {logged[0]:.3g} to {logged[-1]:.3g} in 30 steps."
    assert report.history.losses[0] == pytest.approx(logged[0], rel=1e-3)


@pytest.mark.parametrize(
    "loss",
    [
        "F.cross_entropy(out, y, label_smoothing=0.2)",
        "F.cross_entropy(out, x[:, :4].softmax(1))",
        "F.cross_entropy(out, x[:, :4].softmax(1), label_smoothing=0.1)",
        "F.binary_cross_entropy_with_logits(out, x[:, :4].sigmoid())",
        "F.cross_entropy(out, padded)",
        "F.cross_entropy(out, padded, reduction='sum')",
        "F.cross_entropy(out, padded, reduction='none').mean()",
        "F.cross_entropy(out, padded, reduction='sum') / (padded >= 0).sum()",
        "F.cross_entropy(out, y, ignore_index=3, reduction='sum')",
    ],
)
def test_chance_is_what_the_best_constant_scores(shell, loss):
    """Plain PyTorch finds that constant."""
    shell.must_run("x = torch.randn(4096, 8); y = torch.arange(4096) % 4; y[::3] = 0")
    shell.must_run("padded = y.clone(); padded[:999] = -100")
    report = shell.check(
        "bias = nn.Parameter(torch.tensor([0.1, 0, 0, 0])); opt = torch.optim.Adam([bias], 0.05)\n"
        + LOOP.format(200, f"out = bias.expand(4096, 4); loss = {loss}")
    )
    quoted = float(report.verdict.text.rpartition("would score ")[2].rstrip("."))
    assert math.isclose(quoted, shell.variables["loss"].item(), rel_tol=0.01), report


def test_perfect_fit_of_soft_targets_is_healthy(shell):
    loss = "loss = F.binary_cross_entropy_with_logits(net(x), (0.5 * x[:, :2]).sigmoid())"
    report = shell.check("opt = torch.optim.Adam(net.parameters(), 0.02)\n" + LOOP.format(100, loss))
    assert report.verdict.text.startswith("Healthy"), report


def test_training_a_trained_model_again_is_no_failure(shell):
    shell.must_run("train(net, opt, 500)")
    assert shell.check("train(net, opt)").verdict.level == "healthy"


TWO_PARTS = "aux = nn.Linear(8, 2); opt = torch.optim.SGD([*net.parameters(), *aux.parameters()], lr=0.3)\n"
LATER = {
    "layer": TWO_PARTS + LOOP.format(99, f"{CE}\n    if step >= 50: loss = loss + F.cross_entropy(aux(x), y)"),
    "term": TWO_PARTS + LOOP.format(99, f"{CE}; extra = aux(x).square().mean()\n    if step > 50: loss = loss + extra"),
    "weight": TWO_PARTS + LOOP.format(99, f"w = max(0, step - 50) / 50; {CE} + w * aux(x).square().mean()"),
    "detach": LOOP.format(99, "h = net[:2](x)\n    loss = F.cross_entropy(net[2](h.detach() if step < 50 else h), y)"),
    "optimizer": "opt = torch.optim.SGD(net[2].parameters(), 0.3); body = torch.optim.SGD(net[0].parameters(), 0.3)\n"
    + LOOP.format(99, f"body.zero_grad(); {CE}")
    + "    if step >= 50: body.step()",
    "rate by hand": "opt = torch.optim.Adam(net.parameters(), lr=0)\n"
    + LOOP.format(99, f"{CE}\n    if step == 50: opt.param_groups[0]['lr'] = 0.01"),
}


@pytest.mark.parametrize("cell", LATER.values(), ids=LATER)
def test_part_that_has_not_started_names_no_cause(shell, cell):
    report = shell.check(cell, "--steps 20")
    assert (alarms(report), report.verdict.level) == ([], "healthy"), report
    assert "Healthy" not in report.verdict.text


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        (TWO_PARTS + LOOP.format(99, CE), "unused-parameter"),
        (LOOP.format(99, "loss = F.cross_entropy(net[2](net[:2](x).detach()), y)"), "graph-detached"),
        ("opt = torch.optim.Adam(net.parameters(), lr=1e-9)\n" + LOOP.format(99, CE), "learning-rate-too-low"),
    ],
    ids=range(3),
)
def test_part_that_can_never_start_is_still_found(shell, cell, code):
    assert [each.code for each in alarms(shell.check(cell, "--steps 20"))] == [code]
    assert gradwidget.last_report().verdict.level == "warning"
