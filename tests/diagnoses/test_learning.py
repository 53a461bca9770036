"""The top line, and the mechanisms under the rules about learning, against what torch itself computes."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import alarms, blamed

from gradwidget.analysis.learning.factors import Factors, size_of
from gradwidget.data.trace import Op, Place

LOOP = """\
{data}
net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, {outputs}))
opt = torch.optim.Adam(net.parameters(), lr={rate})
losses = []
for _ in range({steps}):
    opt.zero_grad()
    loss = {loss}
    loss.backward()
    opt.step()
    losses.append(loss.item())
"""
LEARNABLE = "x = torch.randn(60, 4); y = (x[:, 0] > 0).long()"
BLIND = "x = torch.ones(60, 4); y = (torch.arange(60) % 3 == 0).long()"  # the inputs say nothing about the labels
ENTROPY = -math.log(1 / 3) / 3 - 2 * math.log(2 / 3) / 3


def loop(data, loss="F.cross_entropy(net(x), y)", outputs=2, steps=60, rate=0.05):
    return LOOP.format(data=data, loss=loss, outputs=outputs, steps=steps, rate=rate)


def test_the_top_line_gives_the_first_and_the_last_loss(shell):
    verdict, losses = shell.check(loop(LEARNABLE)).verdict, shell.variables["losses"]
    assert verdict.text == f"Healthy: the loss fell from {losses[0]:.3g} to {losses[-1]:.3g} in 60 steps."
    assert not verdict.note


def test_one_step_claims_nothing_about_learning(shell):
    assert "Learning was not judged" in shell.check(loop(LEARNABLE, steps=1)).verdict.text


@pytest.mark.parametrize(
    ("loss", "outputs", "chance"),
    [
        ("F.cross_entropy(net(x), y)", 2, ENTROPY),
        ("F.cross_entropy(net(x), y, reduction='sum') / 2", 2, 30 * ENTROPY),
        ("-net(x).log_softmax(1).gather(1, y[:, None]).mean()", 2, ENTROPY),
        ("F.binary_cross_entropy_with_logits(net(x)[:, 0], y.float())", 1, ENTROPY),
        ("-(y * (p := net(x)[:, 0].sigmoid()).log() + (1 - y) * (1 - p).log()).mean()", 1, ENTROPY),
        ("F.mse_loss(net(x)[:, 0], y.float())", 1, 2 / 9),
        ("0.5 * ((net(x)[:, 0] - y) ** 2).sum()", 1, 30 * 2 / 9),
        ("F.l1_loss(net(x)[:, 0], y.float())", 1, 1 / 3),
    ],
)
def test_a_loss_at_chance_is_said_to_be_so_however_it_is_written(shell, loss, outputs, chance):
    report = shell.check(loop(BLIND, loss, outputs, rate=0.02))
    assert not alarms(report), report
    assert report.verdict.text.endswith(f"a constant answer would score {chance:.3g}."), report
    assert "Healthy" not in report.verdict.text
    assert "overfit" in report.verdict.note


def test_a_flat_loss_of_unknown_kind_is_not_called_healthy(shell):
    data = "x = torch.ones(60, 4); y = torch.arange(60) % 2 * 2 - 1.0"
    report = shell.check(loop(data, "F.softplus(y * net(x)[:, 0] / 20).mean()", 1))
    assert report.verdict.text.startswith("The model did not learn: the loss did not clearly fall in 60 steps")


def test_the_symptom_follows_its_cause_as_a_note_and_takes_over_when_that_is_silenced(shell):
    cell = loop(LEARNABLE, "F.mse_loss(net(x)[:, 0], x[:, 1])", 1, steps=12, rate=3).replace("Adam", "SGD")
    found = [(each.code, each.severity) for each in shell.check(cell).findings]
    assert found == [("learning-rate-too-high", "warning"), ("exploding-gradient", "note")]
    (symptom,) = blamed(shell.check(cell, "--ignore learning-rate-too-high"))
    assert symptom == ("exploding-gradient", "opt = torch.optim.SGD(net.parameters(), lr=3)")


def test_one_rate_of_several_that_diverges_is_in_the_top_line(shell):
    cell = """\
x = torch.randn(60, 4)
nets = [nn.Linear(4, 1) for _ in range(3)]
optimizers = [torch.optim.SGD(net.parameters(), rate) for net, rate in zip(nets, (0.01, 0.1, 30))]
for _ in range(8):
    for net, opt in zip(nets, optimizers):
        opt.zero_grad(); F.mse_loss(net(x), x[:, :1]).backward(); opt.step()"""
    report = shell.check(cell)
    assert not alarms(report), report
    assert report.verdict.text.startswith("`net` did not learn: the loss rose"), report
    assert report.findings[0].code == "learning-rate-too-high"


def test_the_loss_of_an_agent_is_not_taken_for_progress(shell):
    draw = "(policy := torch.distributions.Categorical(logits=net(x))).log_prob(policy.sample())"
    report = shell.check(loop(LEARNABLE, f"-({draw} * x[:, 0].abs()).mean()", steps=40))
    assert report.verdict.text.startswith("No fault was found in 40 steps"), report


def test_numeric_is_suggested_where_a_custom_function_is_on_the_path(shell):
    uphill = """\
class Uphill(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()
    @staticmethod
    def backward(ctx, gradient):
        return -gradient
"""
    report = shell.check(uphill + loop(LEARNABLE, "F.cross_entropy(Uphill.apply(net(x)), y)"))
    assert "`Uphill`; `--numeric`" in report.findings[0].fix


def test_a_late_nan_does_not_blame_the_loss_that_it_went_through(shell):
    cell = loop(LEARNABLE, "F.cross_entropy(net(x) + (float('nan') if _ == 1500 else 0), y)", steps=1502)
    (finding,) = alarms(shell.check(cell))
    assert (finding.code, finding.step, finding.spans) == ("nan-gradient", 1501, ())
    assert "--trace all" in finding.fix


@st.composite
def reshapes(draw):
    """Shapes with one number of entries."""
    primes = draw(st.lists(st.sampled_from([2, 2, 3, 5]), min_size=1, max_size=5))

    def shape():
        rank = draw(st.integers(1, 4))
        places = [draw(st.integers(0, rank - 1)) for _ in primes]
        return tuple(math.prod(p for p, at in zip(primes, places, strict=True) if at == axis) for axis in range(rank))

    return [shape() for _ in range(draw(st.integers(2, 4)))]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(reshapes())
def test_an_axis_that_is_said_to_be_the_old_one_holds_the_old_indices(shapes):
    factors = Factors()
    layout = start = tuple(factors.new(size) for size in shapes[0])
    for key, shape in enumerate([*shapes[1:], shapes[0]]):
        layout = factors.reshaped(layout, Op(key, "view", Place(), (), False, "float", "float32", shape, 0))
        assert tuple(map(size_of, layout)) == shape
        for new, old in ((new, start.index(axis)) for new, axis in enumerate(layout) if axis and axis in start):
            before, after = (torch.meshgrid(*map(torch.arange, each), indexing="ij") for each in (shapes[0], shape))
            assert before[old].reshape(shape).equal(after[new])
    assert layout == start
