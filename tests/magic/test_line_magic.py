"""`%gradcheck`, bare and with `on`, `off` and `explain`."""

import sys

import pytest
import torch
from IPython.core.error import UsageError
from magic.cells import BROKEN, CLEARED, GUILTY, HEALTHY, UNCLEARED, codes

import gradwidget
from gradwidget.rules import all_rules


@pytest.fixture(autouse=True)
def no_earlier_error():
    sys.last_value = None


def test_bare_explains_the_last_error_and_says_what_a_rerun_adds(kernel):
    assert kernel.run(BROKEN).errors == ["RuntimeError"]
    cell = kernel.run("%gradcheck")
    assert (cell.errors, cell.stream("stderr")) == ([], "")
    for words in ("error[", "loss.backward()", "net.weight", "A run under `%%gradcheck` would add"):
        assert words in " ".join(cell.reports[0].split())


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("loss = net(x).pow(2).sum()\nloss.backward()\nloss.backward()", "graph-reused"),
        ("out = net(x).exp()\nout += 1\nout.sum().backward()", "saved-tensor-modified"),
        ("net(x).backward()", "non-scalar-backward"),
    ],
)
def test_bare_names_what_the_graph_still_shows_and_runs_nothing(shell, cell, code):
    shell.run(f"runs = []\nnet.register_forward_hook(lambda *args: runs.append(1))\n{cell}")
    shell.must_run("%gradcheck")
    assert (codes(gradwidget.last_report()), shell.variables["runs"]) == ([code], [1])


def test_bare_lists_the_gradients_as_they_are_now(shell):
    shell.must_run(HEALTHY, "net.bias.grad = None", "%gradcheck")
    report = gradwidget.last_report()
    norms = {each.name: each.grad_norm for each in report.parameters}
    assert norms == {"net.weight": pytest.approx(shell.variables["net"].weight.grad.norm().item()), "net.bias": None}
    assert (report.verdict.level, report.error) == ("unknown", None)


@pytest.mark.parametrize("cell", ["nett(x)", "net(x, x)", "loss = (", "%gradcheck explian"])
def test_bare_invents_no_cause_for_another_error(shell, cell):
    assert shell.run(cell).error
    shell.must_run("%gradcheck")
    assert codes(gradwidget.last_report()) == []


def test_bare_forgets_an_error_whose_cell_was_repaired(shell):
    shell.run(BROKEN)
    shell.must_run("unrelated = 1", "%gradcheck")
    assert gradwidget.last_report().verdict.level == "error"
    shell.must_run(HEALTHY, "%gradcheck")
    assert (gradwidget.last_report().error, gradwidget.last_report().findings) == (None, ())


@pytest.mark.parametrize("typo", ["%gradchek", "%%gradcheck", "%gradcheck explian"])
def test_a_mistyped_magic_does_not_make_it_forget_the_error(shell, typo):
    assert all(shell.run(cell).error for cell in (BROKEN, typo, typo))
    shell.must_run("%gradcheck")
    assert gradwidget.last_report().error.startswith("RuntimeError")


def test_one_percent_sign_above_code_gets_a_hint(shell):
    assert "two percent signs" in shell.run(f"%gradcheck\n{HEALTHY}").printed
    assert shell.run(f"{HEALTHY}\n%gradcheck").printed == ""


def test_bare_in_a_checked_cell_is_refused(shell):
    assert isinstance(shell.run("%%gradcheck\n%gradcheck").error, UsageError)


def test_on_finds_a_cause_in_an_earlier_cell_and_is_silent_until_then(kernel):
    kernel.run("%gradcheck on")
    try:
        well = [kernel.run(cell) for cell in (CLEARED, "6 * 7", "nett(x)", "", "%%time\nnet(x)", "!true", "loss = (")]
        guilty = kernel.run(f"out = net(x)\n{GUILTY}")
        between = kernel.run("print(loss.shape)")
        failing = kernel.run("loss.backward()")
    finally:
        kernel.run("%gradcheck off")
    assert [(cell.shown, cell.stream("stderr")) for cell in (*well, guilty, between)] == [([], "")] * 9
    assert (failing.errors, len(failing.reports)) == (["RuntimeError"], 1)
    assert kernel.location == (guilty.label, 2, GUILTY)


def test_on_shows_a_warning_once_and_off_lets_go(shell):
    backward = torch.Tensor.backward
    shell.must_run("%gradcheck on", "%gradcheck on")
    assert [len(shell.run(cell).shown) for cell in (UNCLEARED, "1", "net(x).shape")] == [1, 0, 0]
    assert shell.run(f"%gradcheck off\n{UNCLEARED}").shown == []
    assert shell.run(UNCLEARED).shown == []
    assert (torch.Tensor.backward, torch._C._len_torch_function_stack()) == (backward, 0)


def test_on_keeps_the_report_of_a_healthy_cell_without_showing_it(shell):
    shell.must_run("%gradcheck on", UNCLEARED, CLEARED, "1")
    assert gradwidget.last_report().verdict.level == "healthy"
    assert "new: `missing-zero-grad`" in shell.run(UNCLEARED).shown[0]["text/plain"]


def test_checked_cell_under_on_has_its_one_report_and_sees_earlier_cells(shell):
    shell.must_run("%gradcheck on")
    assert len(shell.run(f"%%gradcheck\n{HEALTHY}").shown) == 1
    shell.must_run(f"out = net(x)\n{GUILTY}")
    assert shell.check("loss.backward()").findings[0].location.source == GUILTY


def test_on_obeys_config_and_sees_through_capture(shell):
    shell.must_run("%gradcheck on", "%config Gradcheck.ignore = ['missing-zero-grad']")
    assert shell.run(UNCLEARED).shown == []
    assert len(shell.run(f"%%capture\n{BROKEN}").shown) == 1
    assert gradwidget.last_report().findings[0].location.line == 3


def test_on_follows_a_cause_from_one_timed_cell_to_another(shell):
    shell.must_run("%gradcheck on", f"%%time\nout = net(x)\n{GUILTY}")
    shell.run("%%time\na = 1\nb = 2\nloss.backward()")
    location = gradwidget.last_report().findings[0].location
    assert (location.line, location.source) == (3, GUILTY)


def test_on_keeps_no_tensor_or_model_alive(shell):
    shell.must_run("import gc, weakref", "%gradcheck on", HEALTHY, "refs = weakref.ref(net), weakref.ref(out)")
    assert shell.run("del net, out, loss\ngc.collect()\n[ref() for ref in refs]").value == [None, None]


@pytest.mark.parametrize("first", ["%gradcheck on", "pass"])
@pytest.mark.parametrize("head", ["", "%%gradcheck\n"])
def test_watch_in_a_cell_gives_its_own_report(shell, first, head):
    backward = torch.Tensor.backward
    shell.must_run("import gradwidget", first)
    shell.run(f"{head}with gradwidget.watch() as w:\n    out = net(x)\n    {GUILTY}\n    loss.backward()")
    for report in (shell.variables["w"].report, gradwidget.last_report()):
        assert (codes(report), report.findings[0].location.source.strip()) == (["graph-detached"], GUILTY)
    assert (torch.Tensor.backward, torch._C._len_torch_function_stack()) == (backward, 0)


def test_explain_lists_every_code_and_explains_each(shell):
    (index,) = shell.run("%gradcheck explain").shown
    for code, rule in all_rules().items():
        assert f"`{code}`" in index["text/markdown"]
        (shown,) = shell.run(f"%gradcheck explain {code}").shown
        assert rule.rule_of_thumb in shown["text/plain"]


@pytest.mark.parametrize("typed", ["[graph-reused]", "'graph-reused'", "graph-reused  # why?"])
def test_explain_takes_a_code_as_it_was_copied(shell, typed):
    assert shell.run(f"%gradcheck explain {typed}").shown[0]["text/plain"].startswith("## graph-reused")
