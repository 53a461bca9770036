"""What the recorder really hands over, drawn."""

import pytest
from playwright.sync_api import expect
from views import training

from gradwidget.views import export, html, terms
from gradwidget.views.graph import layout
from gradwidget.views.graph.scenes import scenes
from gradwidget.views.graph.wiring import Wiring

RUNS = [training.two_layer_net, training.unrolled_rnn, training.transformer, training.gan]


def overview(report):
    return next(scenes(Wiring(report.graphs[0], report.findings)))


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize("run", RUNS)
def test_model_fits_one_screen_with_its_problem_marked(run, broken):
    report = run(broken)
    whole = overview(report)
    assert layout.lay_out(layout.outline(whole)).height < 600
    assert any(box.marks for box in whole.boxes) == broken
    assert len(html.fragment(report).encode()) < (300_000 if run is training.transformer else 70_000)
    assert "loss" in export.FORMATS[".svg"](report)


def test_transformer_layers_are_one_box():
    repeats = [(box.title, box.turns) for box in overview(training.transformer(steps=1)).boxes if box.turns > 1]
    assert repeats == [("model.layers.0–11", 12)]


def test_carried_state_shows_the_freed_loop_before_the_new_one():
    loops = [
        (box.turns, list(box.marks)) for box in overview(training.unrolled_rnn(broken=True)).boxes if box.turns > 1
    ]
    assert loops == [(20, ["freed"]), (20, [])]


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.parametrize("run", RUNS)
def test_saved_report_opens_on_the_problem(run, show, serious_violations):
    page = show(html.page(run(broken=True)))
    for name in ("Findings", "Parameters", "Gradient flow", "Graph"):
        page.get_by_role("tab", name=name, exact=True).click()
        assert serious_violations() == []
    expect(page.locator(".box.lit").first).to_be_in_viewport()


def fates(report):
    parts, _ = terms.parts(report)
    return {(part.name, part.optimizer): part.states for part in parts}


def test_what_trains_what_in_a_gan():
    report = training.gan()
    assert [term.loss for term in report.terms] == ["critic_loss", "critic_loss", "generator_loss"]
    assert fates(report) == {
        ("generator", "generator_optimizer"): ("unconnected", "cut", "trains"),
        ("critic", "critic_optimizer"): ("trains", "trains", "unused"),
    }
    assert "fake.detach()" in report.terms[1].cut_at.source
    assert "| reached | reached, not used |" in export.FORMATS[".md"](report)
    assert not terms.is_worth_showing(training.two_layer_net())


def test_a_loss_that_no_update_applies_trains_nothing(shell):
    report = shell.check("""\
maker, judge = nn.Linear(2, 2), nn.Linear(2, 1)
making, judging = (torch.optim.SGD(each.parameters(), lr=0.1) for each in (maker, judge))
for _ in range(5):
    judging.zero_grad()
    judge(torch.randn(4, 2)).square().mean().backward()
    judging.step()
    making.zero_grad()
    judge(maker(torch.randn(4, 2))).mean().backward()""")
    assert [*fates(report).values()] == [("trains", "unused"), ("unconnected", "unused")]


KL = "-0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp(){})"


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (f"kl = {KL.format('')}\nloss = fit + 0.1 * kl", ["fit", "kl"]),
        (f"kl = {KL.format(', 1')}\nelbo = -fit - kl\nloss = -elbo.mean()", ["fit", "kl"]),
        (f"def kl_of(): return {KL.format('')}\nkl = kl_of()\ntotal = fit + kl\nloss = total / 4", ["fit", "kl"]),
        ("reg = 0\nfor p in net.parameters(): reg = reg + p.norm()\nloss = fit + reg", ["fit", "reg"]),
        ("loss = fit + mu.norm()\nloss = loss + logvar.norm()", ["fit", "mu.norm()", "logvar.norm()"]),
    ],
    ids=["formula", "for each sample", "from a function", "summed in a loop", "unnamed"],
)
def test_terms_are_those_that_the_user_named(shell, lines, names):
    shell.must_run("net = nn.Linear(3, 4)")
    start = "mu, logvar = net(torch.randn(8, 3)).chunk(2, 1)\nfit = mu.square().mean()"
    assert [each.name for each in shell.check(f"{start}\n{lines}\nloss.backward()").terms] == names


def test_parts_are_the_largest_modules_that_fare_alike(shell):
    report = shell.check("""\
net = nn.ModuleDict({"trunk": nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), "actor": nn.Linear(2, 2)})
net["critic"] = nn.Linear(2, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
features = net.trunk(torch.randn(4, 2))
policy = -net.actor(features).log_softmax(1)[:, 0].mean()
value = 0.5 * net.critic(features.detach()).square().mean()
(policy + value).backward()
opt.step()""")
    assert [term.name for term in report.terms] == ["policy", "value"]
    assert fates(report) == {
        ("net.trunk", "opt"): ("trains", "cut"),
        ("net.actor", "opt"): ("trains", "unconnected"),
        ("net.critic", "opt"): ("unconnected", "trains"),
    }


@pytest.mark.parametrize("scaled", [False, True])
def test_norms_are_taken_before_clipping_and_without_a_scalers_factor(shell, scaled):
    report = shell.check(f"""\
w = nn.Parameter(torch.zeros(1))
opt, scaler = torch.optim.SGD([w], lr=1e-3), torch.amp.GradScaler("cpu", enabled={scaled}, growth_interval=100)
for _ in range(700):
    opt.zero_grad()
    scaler.scale((3 * w).sum() + 10).backward()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_([w], 1)
    scaler.step(opt)
    scaler.update()""")
    (row,) = report.parameters
    assert [row.grad_norm, *row.history] == pytest.approx([3] * (1 + len(row.history)))
    assert max(node.grad_norm or 0 for node in report.graphs[0].nodes) == pytest.approx(3)
    assert max(report.history.losses) == pytest.approx(10)


def test_the_operation_that_makes_the_nan_is_not_drawn_as_healthy(shell):
    report = shell.check("w = torch.zeros(2, requires_grad=True)\n(w * 0).sqrt().sum().backward()")
    flows = {node.op: node.flow for node in report.graphs[0].nodes}
    assert (flows["SqrtBackward0"], flows["SumBackward0"]) == ("non-finite", "flows")
