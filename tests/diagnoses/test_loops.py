"""Slips in a loop with one network, and correct loops that look like them."""

import pytest
from shell import blamed

from gradwidget.capture.hooks import mode

NET = """\
net, x, y = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), torch.randn(8, 3), torch.randn(8, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
"""
CLIP = "nn.utils.clip_grad_norm_(net.parameters(), 0.1)"
BY_HAND = """\
a, b, x = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True), torch.randn(3)
for _ in range(4):
    (a * x + b).square().sum().backward()
    with torch.no_grad():
        a -= 0.1 * a.grad
        {}
        a.grad.zero_()
        b.grad.zero_()
"""


def loop(*lines):
    return NET + "for _ in range(4):\n" + "".join(f"    {line}\n" for line in ("opt.zero_grad()", *lines))


@pytest.mark.parametrize(
    ("before", "between", "after", "is_wrong"),
    [(CLIP, "", "", True), ("", "", CLIP, True), ("", CLIP, "", False), ("", "", f"size = {CLIP}", False)],
    ids=["early", "late", "right", "late, for its norm"],
)
def test_clipping(shell, before, between, after, is_wrong):
    report = shell.check(loop(before, "F.mse_loss(net(x), y).backward()", between, "opt.step()", after))
    assert blamed(report) == [("grad-read-at-wrong-time", CLIP)] * is_wrong


@pytest.mark.parametrize("number", ["{}.item()", "float({}.detach())", "{}.detach().numpy().sum()"])
@pytest.mark.parametrize("call", ["loss.backward()", "(2 * loss).mean().backward()"])
def test_backward_on_a_number(shell, number, call):
    guilty = "loss = " + number.format("F.mse_loss(net(x), y)")
    report = shell.check(loop(guilty, "logged = net(x).sum().item()", call, "opt.step()"))
    assert blamed(report) == [("graph-detached", guilty)]


def test_other_slip_with_a_number_is_not_about_gradients(shell):
    assert shell.check(NET + "size = net(x).sum().item()\nsize.mean()").findings == ()


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("b -= 0.1 * b.grad", []),
        ("pass", [("step-order", "(a * x + b).square().sum().backward()")]),
        ("b = b - 0.1 * b.grad", [("non-leaf-grad", "b = b - 0.1 * b.grad")]),
    ],
)
def test_update_by_hand(shell, line, found):
    assert blamed(shell.check(BY_HAND.format(line))) == found


def test_stable_log_sum_exp_has_no_dead_term(shell):
    lines = ("out = net(x)", "top = out.amax(0).detach()", "((out - top).exp().sum(0).log() + top).mean().backward()")
    assert shell.check(loop(*lines, "opt.step()")).findings == ()


@pytest.mark.parametrize("kind", ["Normal", "Laplace", "Cauchy", "LogNormal", "Gumbel"])
@pytest.mark.parametrize("scale", ["0.5", "torch.ones(1)"])
def test_likelihood_with_a_fixed_scale_has_no_dead_term(shell, kind, scale):
    line = f"(-torch.distributions.{kind}(net(x), {scale}).log_prob(y.abs())).mean().backward()"
    assert shell.check(loop(line, "opt.step()")).findings == ()


ENTRYWISE = {
    "(d := torch.distributions.LogNormal(net(x), 0.3)).log_prob(d.sample())": [],
    "(p := net(2 * x).sigmoid().detach()) * (p.log() - F.logsigmoid(net(x)))": [],
    "F.logsigmoid(net(x)) - F.logsigmoid(net(2 * x)).detach()": [],
    "(net(x) - y).square().sum(1) + net[0](x).square().sum(1).detach()": ["graph-detached"],
}


@pytest.mark.parametrize(("formula", "found"), ENTRYWISE.items(), ids=range(len(ENTRYWISE)))
def test_term_before_the_mean_counts_only_if_it_is_a_loss(shell, formula, found):
    report = shell.check(loop(f"({formula}).mean().backward()", "opt.step()"))
    assert [each.code for each in report.findings] == found


@pytest.mark.parametrize(("column", "found"), [(2, []), (1, ["saved-tensor-modified"])])
def test_write_through_data_counts_only_where_backward_reads(shell, column, found):
    cell = (
        f"table = net(x).repeat(1, 3)\nloss = table[:, :2].square().sum()\ntable.data[:, {column}] = 0\nloss.backward()"
    )
    assert [each.code for each in shell.check(NET + cell).findings] == found


@pytest.mark.parametrize(("optimizer", "severity"), [("SGD", "warning"), ("Adam", "note")])
def test_faded_gradient_is_a_note_where_the_weights_move_all_the_same(shell, optimizer, severity):
    (finding,) = shell.check(f"""\
net = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Sigmoid()) for _ in range(8)))
opt = torch.optim.{optimizer}(net.parameters(), lr=0.001)
for _ in range(4):
    opt.zero_grad()
    net(torch.randn(16, 8)).square().mean().backward()
    opt.step()""").findings
    assert (finding.code, finding.severity) == ("vanishing-gradient", severity)


def test_training_after_a_long_time_of_acting_is_traced(shell, monkeypatch):
    monkeypatch.setattr(mode, "STEP_LIMIT", 200)
    guilty = "loss = F.mse_loss(net(x * 2).detach(), y)"
    report = shell.check(f"{NET}for _ in range(500): net(x).argmax().item()\n{guilty}\nloss.backward()")
    assert blamed(report) == [("graph-detached", guilty)]


def test_constant_loss_is_not_blamed_on_the_log_of_the_step_before(shell):
    report = shell.check("""\
net, x = nn.Linear(3, 1), torch.randn(8, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(3):
    loss = net(x).square().mean()
    if step == 2:
        loss = torch.tensor(0.0)
    opt.zero_grad()
    loss.backward()
    opt.step()
    latest = loss.item()""")
    assert blamed(report) == [("nothing-requires-grad", "loss = torch.tensor(0.0)")]
