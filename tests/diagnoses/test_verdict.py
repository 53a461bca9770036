""" "Healthy" has to be earned, and one finding hides only its own consequences."""

import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import PRELUDE, alarms, blamed, fresh_shell

import gradwidget
from gradwidget.rules import all_rules

DIVERGES = """\
net, x = nn.Linear(1, 1), torch.linspace(0, 50, 20)[:, None]
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(40):
    opt.zero_grad()
    (net(x) - 2 * x).square().mean().backward()
    opt.step()
"""
SCALED = DIVERGES.replace("(net(x) - 2 * x).square().mean()", "scaler.scale((net(x) - 2 * x).square().mean())")
SCALED = SCALED.replace("opt.step()", "scaler.step(opt); scaler.update()")
ROOT_OF_ZERO = "w = torch.zeros(2, requires_grad=True)\nw.sqrt().sum().backward()\n"
TWO_LAYERS = "net, x = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1)), torch.randn(4, 3)\n"
BACKWARD = "net(x).square().mean().backward()\n"


def codes(report):
    return [each.code for each in alarms(report)]


def statuses(report):
    return [each.status for each in report.parameters]


def test_silenced_cause_does_not_hide_its_consequence(shell):
    assert codes(shell.check(DIVERGES)) == ["exploding-gradient"]
    report = shell.check(DIVERGES, "--ignore exploding-gradient")
    assert (codes(report), report.silenced) == (["nan-gradient"], ("exploding-gradient",))


def test_nan_gradients_are_not_healthy_even_if_all_is_silenced(shell):
    report = shell.check(DIVERGES, "--ignore exploding-gradient,nan-gradient,learning-rate-too-high")
    assert (alarms(report), report.verdict.level) == ([], "unknown")
    assert "NaN or infinity" in report.verdict.text


@pytest.mark.parametrize("cell", [DIVERGES + ROOT_OF_ZERO, ROOT_OF_ZERO + DIVERGES])
def test_divergence_of_one_model_does_not_hide_the_nan_of_another(shell, cell):
    assert blamed(shell.check(cell)) == [
        ("exploding-gradient", DIVERGES.splitlines()[1]),
        ("nan-gradient", "w.sqrt().sum().backward()"),
    ]


def test_scaler_of_an_earlier_cell_is_forgotten(shell):
    shell.must_run("%gradcheck on", TWO_LAYERS + "torch.amp.GradScaler('cpu').scale(net(x).sum()).backward()")
    report = shell.check(DIVERGES)
    assert codes(report) == ["exploding-gradient"]
    assert not any("GradScaler" in gap for gap in report.gaps)


@pytest.mark.parametrize("arguments", ["", "enabled=False", "init_scale=2.0"])
def test_divergence_is_found_under_a_scaler(shell, arguments):
    assert codes(shell.check(f"scaler = torch.amp.GradScaler('cpu', {arguments})\n{SCALED}")) == ["exploding-gradient"]


def test_growing_scale_is_no_divergence(shell):
    calm = SCALED.replace("0, 50", "0, 1")
    report = shell.check(f"scaler = torch.amp.GradScaler('cpu', init_scale=1.0, growth_interval=1)\n{calm}")
    assert report.verdict.level == "healthy", report


def test_divergence_quotes_the_rate_that_its_own_optimizer_had_then(shell):
    first = "other = nn.Linear(1, 1)\ncalm = torch.optim.SGD(other.parameters(), lr=0.5)\n"
    first += "other(torch.ones(1)).backward()\ncalm.step()\n"
    (finding,) = shell.check(first + DIVERGES + "opt.param_groups[0]['lr'] = 0").findings
    assert "`opt` (now 0.01)" in finding.fix


def test_validation_in_eval_mode_does_not_excuse_a_forgotten_model(shell):
    cell = """\
encoder, head, x = nn.Linear(3, 3), nn.Linear(3, 1), torch.randn(4, 3)
opt = torch.optim.SGD(head.parameters(), lr=0.1)
{before}
for _ in range(3):
    opt.zero_grad()
    head(encoder(x)).square().mean().backward()
    opt.step()
{after}"""
    validate = "encoder.eval()\nwith torch.no_grad(): head(encoder(x))"
    for before, after, severity in (("", validate, "warning"), ("encoder.eval()", "encoder.train()", "note")):
        (finding,) = shell.check(cell.format(before=before, after=after)).findings
        assert (finding.code, finding.severity) == ("not-in-optimizer", severity)


@pytest.mark.parametrize("failure", ["torch.optim.Adam", "torch.optim.RMSprop", "hooked"])
def test_tracing_goes_on_after_a_step_that_raised(shell, failure):
    shell.must_run(
        "def hooked(weights):\n    opt = torch.optim.SGD(weights)\n"
        "    opt.register_step_pre_hook(lambda *_: [][0])\n    return opt"
    )
    report = shell.check(f"""\
table, ids = nn.Embedding(4, 2, sparse=True), torch.arange(3)
opt = {failure}(table.parameters())
table(ids).sum().backward()
try:
    opt.step()
    raise AssertionError("the step was meant to fail")
except (RuntimeError, IndexError):
    pass
loss = table(ids).detach().sum()
loss.backward()""")
    assert blamed(report) == [("graph-detached", "loss = table(ids).detach().sum()")]


@pytest.mark.parametrize("rows", [20, 20_000])
def test_unused_rows_of_a_zero_embedding_are_no_symmetry(shell, rows):
    report = shell.check(f"""\
table, head = nn.Embedding({rows}, 4), nn.Linear(4, 1)
nn.init.zeros_(table.weight)
(head(table(torch.tensor([11, 13]))) - torch.randn(2, 1)).square().mean().backward()""")
    assert "symmetric-init" not in codes(report)


HOLDERS = {
    "variables": "from types import SimpleNamespace as Bag\nstats, cfg = Bag(), Bag(scale=0.5)",
    "classes": "class Log: pass\nclass Config:\n    def __init__(self): self.scale = 0.5\nstats, cfg = Log(), Config()",
}


@pytest.mark.parametrize("holders", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize(
    ("owner", "found"), [("cfg", []), ("stats", ["graph-detached"]), ("alias", ["graph-detached"])]
)
def test_attributes_are_matched_by_their_owner(shell, holders, owner, found):
    report = shell.check(f"""{holders}
{TWO_LAYERS}opt, alias = torch.optim.SGD(net.parameters(), lr=0.1), stats
out = net(x)
stats.scale = out.mean().item()
(out.square().mean() + torch.tensor({owner}.scale * 2)).backward()
opt.step()""")
    assert codes(report) == found
    assert all("read from the source" in each.what for each in report.findings)


def test_ignoring_a_warning_does_not_pass_a_run_with_no_backward(shell, tmp_path):
    report = shell.check(TWO_LAYERS + "total = 0\nfor _ in range(9):\n    total = total + net(x).sum()\ntotal.item()")
    assert codes(report) == ["graph-kept-alive"]
    report.save(tmp_path / "report.json")
    for each in (report, gradwidget.load(tmp_path / "report.json")):
        with pytest.raises(AssertionError, match="No backward pass ran"):
            each.assert_healthy(ignore=["graph-kept-alive"])


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("gate.uniform_()", "`.clone()`"),
        ("nn.init.orthogonal_(gate)", "`.clone()`"),
        ("gate.clamp_(0, 0.5)", "use `clamp` in place of `clamp_`"),
        ("gate *= torch.linspace(0.1, 0.9, 4).unsqueeze(1).sqrt().clamp(min=0.25)", ".sqrt().clamp(min=0.25)`"),
    ],
)
def test_fix_holds_whole_code_that_exists(shell, change, advice):
    (finding,) = shell.check(f"{TWO_LAYERS}gate = net(x).sigmoid()\n{change}\ngate.sum().backward()").findings
    assert advice in finding.fix


@pytest.mark.parametrize(
    "cells", [(BACKWARD, "net[0].requires_grad_(False)\n"), ("", BACKWARD + "net[0].requires_grad_(False)\n")]
)
def test_frozen_layer_does_not_show_its_stale_gradient(shell, cells):
    shell.must_run(TWO_LAYERS + cells[0])
    report = shell.check(cells[1] + BACKWARD)
    assert statuses(report) == ["frozen", "frozen", "ok", "ok"]
    assert report.parameters[0].grad_norm is None
    assert "both trainable tensors got a gradient." in report.verdict.text


def test_critic_that_is_frozen_in_turns_counts_as_trained(shell):
    turn = f"    net[0].requires_grad_({{}})\n    {BACKWARD}"
    assert (
        statuses(shell.check(f"{TWO_LAYERS}for _ in range(3):\n{turn.format(True)}{turn.format(False)}")) == ["ok"] * 4
    )


def test_looking_back_counts_gradients_that_are_nan(shell):
    shell.must_run(TWO_LAYERS + "(net(x).sum() * float('nan')).backward()", "%gradcheck")
    text = "Right now 4 of 4 trainable tensors hold a gradient, and 4 of those gradients hold NaN or infinity."
    assert gradwidget.last_report().verdict.text == text


def test_findings_beyond_the_limit_are_counted(shell):
    report = shell.check("".join(f"w{n} = torch.ones(1, requires_grad=True) * 2\nw{n}.grad\n" for n in range(23)))
    assert len(report.findings) == 20
    assert "Only the first 20 of 23 findings are listed." in report.gaps


SETUPS = ["", "net[0].requires_grad_(False)", BACKWARD, BACKWARD + "net.requires_grad_(False)", "x = x * float('nan')"]
LOSSES = [
    "net(x).square().mean()",
    "net(x).sum() * 0",
    "(net(x) * 0).sqrt().sum()",
    "(net(x) * 1e30).square().sum()",
    "net(x).detach().sum().requires_grad_()",
    "(net(x) - 50).relu().sum()",
    "torch.zeros((), requires_grad=True) * net(x).sum().item()",
    "scaler.scale(net(x).sum() * 1e35)",
]


@given(
    setup=st.sampled_from(SETUPS),
    losses=st.lists(st.sampled_from(LOSSES), min_size=1, max_size=2),
    update=st.sampled_from(["", "opt.step()", "opt.step(); opt.zero_grad()"]),
    steps=st.integers(1, 4),
    ignore=st.one_of(st.just(sorted(all_rules())), st.lists(st.sampled_from(sorted(all_rules())), max_size=8)),
)
@settings(derandomize=True, database=None, deadline=None, max_examples=80)
def test_healthy_means_finite_rows_and_some_gradient(setup, losses, update, steps, ignore):
    start = TWO_LAYERS + "opt, scaler = torch.optim.SGD(net.parameters(), lr=0.1), torch.amp.GradScaler('cpu')"
    cell = "".join(f"for _ in range({steps}):\n    ({loss}).backward()\n    {update}\n" for loss in losses)
    with fresh_shell("%load_ext gradwidget", PRELUDE, start, setup) as shell:
        report = shell.check(cell, "".join(f" --ignore {code}" for code in ignore))
    if report.verdict.level == "healthy":
        assert "non-finite" not in statuses(report), report
        assert any(any(each.history) for each in report.parameters if each.status != "frozen"), report
        assert " 0 of " not in report.verdict.text


def test_a_fault_in_one_rule_costs_that_rule_alone(monkeypatch):
    monkeypatch.delenv("GRADWIDGET_STRICT")
    rules = all_rules()
    monkeypatch.setitem(rules, "wrong-dim", dataclasses.replace(rules["wrong-dim"], check=lambda facts: 1 / 0))
    example = rules["missing-zero-grad"]
    with fresh_shell("%load_ext gradwidget", PRELUDE) as shell:
        broken, repaired = (shell.check(example.program(repaired)) for repaired in (False, True))
    assert broken.findings[0].code == "missing-zero-grad"
    assert not broken.verdict.doubt
    assert repaired.verdict.text == "No fault was found, but gradwidget's own check for `wrong-dim` failed."
    states = {each.area: each.state for each in repaired.checks}
    assert (states["gradients"], states["learning"]) == ("passed", "not checked")
