"""One-line slips in a loop with two networks. The first finding must be the cause, on its line, and alone."""

import pytest
from shell import blamed

LOOP = """\
class Net(nn.Module):
    def __init__(self, size_in, size_out):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size_in, 8), nn.Tanh(), nn.Linear(8, size_out))
    def forward(self, x):
        out = self.layers(x)
        return out.view(len(x), -1)
painter, critic, real = Net(2, 3), Net(3, 1), torch.randn(16, 3) + 2
paint_opt = torch.optim.Adam(painter.parameters(), lr=0.01)
critic_opt = torch.optim.Adam(critic.parameters(), lr=0.01)
def wipe():
    for p in [*painter.parameters(), *critic.parameters()]:
        if p.grad is not None:
            p.grad = torch.zeros_like(p.grad)
for _ in range(5):
    paint_opt.zero_grad()
    fake = painter(torch.randn(16, 2))
    paint_loss = F.softplus(-critic(fake)).mean()
    paint_loss.backward()
    paint_opt.step()
    critic_opt.zero_grad()
    critic_loss = F.softplus(-critic(real)).mean() + F.softplus(critic(fake.detach())).mean()
    critic_loss.backward()
    critic_opt.step()
"""
# The same game with gradients cleared by hand, and a critic's loss that reaches the painter too.
BY_HAND = LOOP.replace("paint_opt.zero_grad()", "wipe()  # first").replace("critic_opt.zero_grad()", "wipe()  # second")
BY_HAND = BY_HAND.replace("fake.detach()", "painter(torch.randn(16, 2))")
PAINT_OPT, CRITIC_OPT = (line for line in LOOP.splitlines() if "Adam" in line)
# name: (the text that changes, what it becomes, the code, the start of the guilty line)
SLIPS = {
    "no backward": ("paint_loss.backward()", "pass", "step-order", "paint_opt.step()"),
    "no backward for the critic": ("critic_loss.backward()", "pass", "step-order", "critic_opt.step()"),
    "no step": ("paint_opt.step()", "pass", "step-order", "paint_loss.backward()"),
    "no step for the critic": ("critic_opt.step()", "pass", "step-order", "critic_loss.backward()"),
    "early step": (
        "critic_loss.backward()\n    critic_opt.step()",
        "critic_opt.step()\n    critic_loss.backward()",
        "step-order",
        "critic_opt.step()",
    ),
    "other step": ("paint_opt.step()", "critic_opt.step()", "step-order", "paint_loss.backward()"),
    "other step for the critic": ("critic_opt.step()", "paint_opt.step()", "step-order", "critic_loss.backward()"),
    "other parameters": (PAINT_OPT, PAINT_OPT.replace("(painter", "(critic"), "not-in-optimizer", "paint_opt = "),
    "other parameters for the critic": (
        CRITIC_OPT,
        CRITIC_OPT.replace("(critic", "(painter"),
        "not-in-optimizer",
        "critic_opt = ",
    ),
    "cut": ("-critic(fake)", "-critic(fake.detach())", "graph-detached", "paint_loss = "),
    "number": ("(fake)).mean()", "(fake)).mean().item()", "graph-detached", "paint_loss = "),
}


@pytest.mark.parametrize("loop", [LOOP, BY_HAND], ids=["zero_grad", "by hand"])
def test_unchanged_loop_is_healthy(shell, loop):
    assert shell.check(loop).verdict.level == "healthy"


@pytest.mark.parametrize("loop", [LOOP, BY_HAND], ids=["zero_grad", "by hand"])
@pytest.mark.parametrize(("old", "new", "code", "line"), SLIPS.values(), ids=SLIPS)
def test_slip(shell, loop, old, new, code, line):
    assert loop.count(old) == 1
    report = shell.check(loop.replace(old, new))
    if "inplace operation" in (report.error or ""):  # a step on gradients of zero still writes to the weights
        code = "saved-tensor-modified"
    assert [(found, text[: len(line)]) for found, text in blamed(report)] == [(code, line)], report


def test_missing_detach_is_blamed_in_the_loop(shell):
    report = shell.check(LOOP.replace("fake.detach()", "fake"))
    assert blamed(report) == [("graph-reused", "fake = painter(torch.randn(16, 2))")]
    assert report.findings[0].title.startswith("`fake` is")


def test_gradients_left_by_the_other_networks_turn(shell):
    assert blamed(shell.check(BY_HAND.replace("wipe()  # first", "pass"))) == [
        ("missing-zero-grad", "paint_loss.backward()")
    ]


def test_report_keeps_which_term_trains_what(shell):
    terms = shell.check(LOOP).terms

    def models(names):
        return sorted({name.partition(".")[0] for name in names})

    assert [(each.loss, models(each.trains), models(each.cut_from)) for each in terms] == [
        ("paint_loss", ["critic", "painter"], []),
        ("critic_loss", ["critic"], []),
        ("critic_loss", ["critic"], ["painter"]),
    ]
    assert "fake.detach()" in terms[2].cut_at.source


def test_target_network_that_is_not_detached_is_only_a_note(shell):
    report = shell.check("""\
online, target, x = nn.Linear(3, 2), nn.Linear(3, 2), torch.randn(8, 3)
target.load_state_dict(online.state_dict())
opt = torch.optim.SGD(online.parameters(), lr=0.1)
for _ in range(4):
    opt.zero_grad()
    F.mse_loss(online(x)[:, 0], 1 + 0.9 * target(x).amax(1)).backward()
    opt.step()""")
    assert [(each.severity, each.code) for each in report.findings] == [("note", "not-in-optimizer")]


@pytest.mark.parametrize(("settings", "severity"), [("False, True", "note"), ("False, False", "warning")])
def test_layer_is_switched_off_only_if_another_model_of_its_class_uses_it(shell, settings, severity):
    report = shell.check(f"""\
class Net(nn.Module):
    def __init__(self, normalize):
        super().__init__()
        self.normalize, self.norm, self.out = normalize, nn.LayerNorm(3), nn.Linear(3, 1)
    def forward(self, x):
        return self.out(self.norm(x) if self.normalize else x)
models = [Net(each) for each in ({settings})]
optimizers = [torch.optim.SGD(each.parameters(), lr=0.1) for each in models]
for _ in range(4):
    for model, opt in zip(models, optimizers):
        opt.zero_grad()
        model(torch.randn(8, 3)).square().mean().backward()
        opt.step()""")
    assert {(each.severity, each.code) for each in report.findings} == {(severity, "unused-parameter")}


def test_a_long_run_shows_both_networks_at_every_measured_step(shell):
    report = shell.check("""\
maker, judge = nn.Linear(2, 3), nn.Linear(3, 1)
maker_opt, judge_opt = (torch.optim.Adam(each.parameters(), 0.01) for each in (maker, judge))
for _ in range(300):
    fake = maker(torch.randn(8, 2))
    judge_loss = F.softplus(-judge(torch.randn(8, 3))).mean() + F.softplus(judge(fake.detach())).mean()
    judge_opt.zero_grad(); judge_loss.backward(); judge_opt.step()
    maker_loss = F.softplus(-judge(fake)).mean()
    maker_opt.zero_grad(); maker_loss.backward(); maker_opt.step()""")
    assert len(report.history.steps) > 10 and report.gaps
    assert [each.name for each in report.parameters if None in each.history] == []
    assert [each.loss for each in report.terms] == ["judge_loss", "judge_loss", "maker_loss"]
