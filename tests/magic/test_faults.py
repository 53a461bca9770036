"""When gradwidget itself fails, the cell runs once to its end, and the report says so."""

import sys

import pytest
import torch
from magic.cells import BROKEN, HEALTHY

import gradwidget
from gradwidget import rules
from gradwidget.data.gaps import STRICT

COUNTED = f"runs.append(1)\nnet.zero_grad()\n{HEALTHY}\nnet.bias.grad.item()"
STAGES = {
    "making the recorder": "gradwidget.session.new_recorder",
    "start": "gradwidget.capture.hooks.backward.BackwardHooks.install",
    "before an operation": "gradwidget.capture.hooks.operations.Operations.before",
    "after an operation": "gradwidget.capture.hooks.operations.Operations.after",
    "before backward": "gradwidget.capture.hooks.backward.BackwardHooks._begin",
    "after backward": "gradwidget.capture.hooks.backward.BackwardHooks._measure_gradients",
    "the end": "gradwidget.capture.cell_end.measure_gradients",
    "reading source": "gradwidget.sources.read",
    "analysis": "gradwidget.experiments.laboratory.Facts",
    "the graph": "gradwidget.diagnose.assembly.draw",
}


def fail(*args, **kwargs):
    raise ZeroDivisionError("planted")


@pytest.fixture
def shell(shell, monkeypatch):
    monkeypatch.delenv(STRICT)
    shell.variables["runs"] = []
    backward = torch.Tensor.backward
    yield shell
    assert (torch.Tensor.backward, torch._C._len_torch_function_stack()) == (backward, 0)


def run_once(shell):
    ran = shell.run(f"%%gradcheck\n{COUNTED}")
    assert (ran.value, ran.error, ran.stderr, ran.warned, shell.variables["runs"]) == (4.0, None, "", [], [1])
    (shown,) = ran.shown
    assert "gradwidget failed" in shown["text/plain"]
    assert "planted" in shown["text/plain"]
    return shown


@pytest.mark.parametrize("target", STAGES.values(), ids=STAGES)
def test_fault_while_observing_gives_no_verdict(shell, monkeypatch, target):
    with monkeypatch.context() as patch:
        patch.setattr(target, fail)
        assert "planted" in run_once(shell)["text/html"]
        assert gradwidget.last_report().verdict.level == "unknown"
        assert "does not require grad" in str(shell.run(f"%%gradcheck\n{BROKEN}").error)
    assert shell.check(HEALTHY).verdict.level == "healthy"


def test_fault_in_one_rule_costs_only_that_rule(shell, monkeypatch):
    monkeypatch.setitem(vars(rules.all_rules()["nan-gradient"]), "check", fail)
    assert "nan-gradient" in run_once(shell)["text/plain"]
    assert gradwidget.last_report().verdict.level == "unknown"
    assert shell.check(BROKEN).findings[0].code == "graph-detached"


def test_fault_in_the_html_leaves_the_text(shell, monkeypatch):
    monkeypatch.setattr("gradwidget.views.html.fragment", fail)
    assert "net.weight" in run_once(shell)["text/plain"]


def test_fault_in_the_text_leaves_the_report(shell, monkeypatch):
    monkeypatch.setattr("gradwidget.views.text.render", fail)
    assert "last_report()" in run_once(shell)["text/plain"]
    assert gradwidget.last_report().verdict.level == "healthy"


def test_missing_torch_is_reported(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradwidget.capture.recorder", None)
    ran = shell.run("%%gradcheck\n6 * 7")
    assert ran.value == 42
    assert "ModuleNotFoundError" in ran.shown[0]["text/plain"]


def test_broken_installation_lets_the_cell_run(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradwidget.ipython.notebook", None)
    ran = shell.run(f"%%gradcheck\n{COUNTED}")
    assert (ran.value, shell.variables["runs"]) == (4.0, [1])
    assert "runs unchecked" in ran.stderr


def test_interrupt_while_the_report_is_made_prints_one_line(shell, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("gradwidget.diagnose.assembly.report", interrupt)
    ran = shell.run(f"%%gradcheck\n{HEALTHY}")
    assert (ran.printed, ran.stderr) == ("", "Interrupted before the gradcheck report was ready.\n")
