"""What the experiments that train say of a run that did not learn."""

import base64
import re

import pytest
import torch
from shell import alarms

import gradwidget
from gradwidget import sources
from gradwidget.capture.keeping import keeper
from gradwidget.diagnose import assembly
from gradwidget.experiments import laboratory

LOOP = """\
x = torch.randn(1280, 4)
y = {labels}
net = {net}
opt = {optimizer}
for a, b in zip(x.split(32), y.split(32)):
    opt.zero_grad()
    F.cross_entropy({scores}, b).backward()
    opt.step()"""
USUAL = {
    "labels": "(x.narrow(1, 0, 1).flatten() > 0).long()",
    "net": "nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2))",
    "optimizer": "torch.optim.SGD(net.parameters(), lr=0.1)",
    "scores": "net(a)",
}
NOISE = "torch.randint(2, (1280,))"
SLOW = "torch.optim.SGD(net.parameters(), lr=1e-7)"


def cell(**changes):
    return LOOP.format(**USUAL | changes)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"labels": NOISE}, "can memorise one batch, so look at the data and the labels"),
        (
            {"labels": NOISE, "net": "nn.Linear(4, 2)", "optimizer": SLOW.replace("1e-7", "0.5")},
            "No learning rate helps",
        ),
        ({"scores": "net(a).mean(0).expand(32, 2)"}, "stops depending on the input at `net(a).mean(0)`"),
    ],
)
def test_not_learning_gets_an_answer(shell, changes, words):
    report = shell.check(cell(**changes), "--ignore samples-mixed")
    (finding,) = report.findings
    assert (finding.code, words in finding.fix, words in report.verdict.note) == ("not-learning", True, True), report


def test_a_run_that_learns_gives_no_reason_for_an_experiment(shell):
    report = shell.check(cell())
    assert (report.verdict.level, report.experiments) == ("healthy", ())


@pytest.mark.parametrize(
    ("before", "optimizer", "edited"),
    [
        ("", SLOW, "opt = "),
        ("small = 1e-7", "torch.optim.SGD(net.parameters(), small)", "small = "),
        ("given = {'decay': 1e-7, 'lr': 1e-7}", "torch.optim.Adam(net.parameters(), lr=given['lr'])", "given = "),
        ("", "torch.optim.Adam(net.parameters(), lr=300)", "opt = "),
    ],
)
def test_the_patch_sets_a_measured_rate_where_it_was_written(shell, before, optimizer, edited):
    (finding,) = alarms(shell.check(f"{before}\n{cell(optimizer=optimizer)}"))
    ((line,),) = [each.new for each in finding.patch.edits]
    assert (
        line.startswith(edited)
        and repr(finding.rate_curve.advised) in line
        and ("decay': 1e-7" in line) == ("decay" in line)
    )
    repaired = finding.patch.repaired(name := finding.patch.rerun[-1], sources.cells()[name])
    assert shell.check(repaired.partition("\n")[2]).verdict.text.startswith("Healthy")


def test_a_rate_that_comes_from_outside_the_source_is_named_and_not_patched(shell):
    (finding,) = alarms(shell.check(cell(optimizer="torch.optim.SGD(net.parameters(), lr=float('1e-7'))")))
    assert finding.patch is None
    assert f"at the rate {finding.rate_curve.advised:g}" in finding.fix


@pytest.mark.parametrize(
    ("owner", "limit", "options"),
    [(keeper, "ROOM", ""), (laboratory, "BUDGET", ""), (keeper, "ROOM", "--experiments off")],
)
def test_without_an_experiment_no_number_is_advised(shell, monkeypatch, owner, limit, options):
    monkeypatch.setattr(owner, limit, 700)
    program = cell(optimizer=SLOW.replace("SGD", "Adam"))
    report = shell.check(program, options)
    (finding,) = alarms(report)
    assert (finding.code, finding.patch, finding.rate_curve) == ("learning-rate-too-low", None, None)
    assert not re.search(r"\d", finding.fix)
    assert any("`--experiments all` runs it" in gap for gap in report.gaps) == (not options)
    assert alarms(shell.check(program, "--experiments all"))[0].patch


def test_a_rate_is_not_blamed_where_the_targets_run_away_at_any_rate(shell):
    program = """\
net, x = nn.Linear(2, 1), 1 + torch.rand(32, 2)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for _ in range(120):
    opt.zero_grad()
    F.mse_loss(net(x), 1 + 1.5 * net(x).detach()).backward()
    opt.step()"""
    assert alarms(shell.check(program, "--experiments off"))[0].code == "learning-rate-too-high"
    assert [each.code for each in alarms(shell.check(program))] == ["exploding-gradient"]


def test_both_modes_are_those_of_the_model_itself(shell, monkeypatch):
    traces, report = [], assembly.report
    monkeypatch.setattr(assembly, "report", lambda trace, *rest: traces.append(trace) or report(trace, *rest))
    shell.check(
        cell(net="nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8, momentum=1e-4), nn.Linear(8, 2))"),
        "--experiments all",
    )
    (modes,) = (each for each in traces[-1].experiments if each.name == "both modes")
    net, x, y = (shell.variables[name] for name in ("net", "x", "y"))
    real = [torch.nn.functional.cross_entropy(net.train(flag)(x[:32]), y[:32]).item() for flag in (False, True)]
    assert [modes.in_eval, modes.in_training] == pytest.approx(real, rel=1e-5)
    assert modes.in_eval > 1.2 * modes.in_training


def test_the_curve_and_the_experiments_are_saved_and_shown(shell, tmp_path):
    report = shell.check(cell(optimizer="torch.optim.SGD(net.parameters(), lr=1e4)"))
    report.save(tmp_path / "report.json")
    loaded = gradwidget.load(tmp_path / "report.json")
    assert (loaded.findings[0].rate_curve, loaded.experiments) == (report.findings[0].rate_curve, report.experiments)
    assert report.to_dict()["experiments"] == [{"name": "learning rates", "text": report.experiments[0].text}]
    svg = base64.b64decode(re.search(r'class="gw-rates"[^>]*base64,([^"]+)', loaded._repr_html_())[1]).decode()
    assert svg.count("●") + svg.count("×") == len(loaded.findings[0].rate_curve.rates)
    assert "your rate" in svg and "works" in svg
    assert "experiment: Copies of the first weights" in str(loaded)


def test_a_wrong_option_is_refused():
    with pytest.raises(ValueError, match="experiments must be 'auto', 'all' or 'off'"):
        gradwidget.watch(experiments=True)


def test_no_copy_is_trained_in_float16(shell):
    report = shell.check(
        """net, x = nn.Linear(4, 1).half(), torch.randn(8, 4).half()
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(3):
    opt.zero_grad()
    net(x).float().square().mean().backward()
    opt.step()""",
        "--experiments all",
    )
    assert {each.name for each in report.experiments} == {"swapped inputs"}
    assert any("the weights are float16" in gap for gap in report.gaps)
