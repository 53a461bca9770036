"""`watch()`, `last_report()` and `assert_healthy()`, with no notebook."""

import contextlib
import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
import torch
from torch import nn

import gradwidget

SCRIPT = """\
import sys
import gradwidget

assert gradwidget.last_report() is None and "torch" not in sys.modules
import torch

net = torch.nn.Linear(3, 1)
try:
    with gradwidget.watch() as w:
        loss = net(torch.ones(3)).detach()
        loss.backward()
finally:
    assert w.report is gradwidget.last_report() and "IPython" not in sys.modules
    print(w.report)
"""


def train(net, clear=True):
    opt = torch.optim.SGD(net.parameters(), lr=0.01)
    for _ in range(3):
        if clear:
            opt.zero_grad()
        net(torch.ones(4, 3)).pow(2).mean().backward()
        opt.step()


def trained(clear=True, **options):
    net = nn.Linear(3, 1)
    with gradwidget.watch(**options) as watched:
        train(net, clear)
    return watched.report


def test_script_gets_its_error_and_a_report_with_its_file_and_line(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "does not require grad" in done.stderr.splitlines()[-1]
    assert str(Path(gradwidget.__file__).parent) not in done.stderr
    assert "error[graph-detached]" in done.stdout
    assert "--> train.py, line 10\n  10 |  loss = net(torch.ones(3)).detach()" in done.stdout


def test_block_prints_nothing_and_names_local_variables(capsys):
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1))
    with gradwidget.watch() as watched:
        model(torch.ones(3)).sum().backward()
    assert capsys.readouterr() == ("", "")
    assert {each.name: each.grad_norm for each in watched.report.parameters} == {
        f"model.{name}": pytest.approx(each.grad.norm().item()) for name, each in model.named_parameters()
    }


def test_watch_in_an_exit_stack_names_them_too():
    model = nn.Linear(3, 1)
    with contextlib.ExitStack() as stack:
        watched = stack.enter_context(gradwidget.watch())
        model(torch.ones(3))
    assert [each.name for each in watched.report.parameters] == ["model.weight", "model.bias"]


@pytest.mark.parametrize("error", [ValueError("mine"), KeyboardInterrupt(), SystemExit(2)])
def test_exception_passes_through_unchanged(error):
    with pytest.raises(type(error)) as raised, gradwidget.watch() as watched:
        raise error
    assert raised.value is error
    assert len(traceback.extract_tb(error.__traceback__)) == 1
    assert watched.report.error.startswith(type(error).__name__)
    assert (watched.report.verdict.level, watched.report.findings) == ("unknown", ())


def test_exception_with_no_text_passes_through_too(monkeypatch):
    class Odd(Exception):
        __str__ = None

    monkeypatch.delenv("GRADWIDGET_STRICT")
    with pytest.raises(Odd), gradwidget.watch() as watched:
        raise Odd
    assert watched.report.verdict.level == "unknown"


def test_watch_can_be_used_again_but_not_inside_itself():
    watched, net = gradwidget.watch(), nn.Linear(3, 1)
    for clear, level in ((False, "warning"), (True, "healthy")):
        with watched:
            with pytest.raises(RuntimeError, match="when the `with gradwidget"):
                _ = watched.report
            with pytest.raises(RuntimeError, match="already running"):
                watched.__enter__()
            train(net, clear)
        assert (watched.report.verdict.level, gradwidget.last_report()) == (level, watched.report)


def test_nested_watches_both_report_and_let_go_of_torch():
    backward = torch.Tensor.backward
    with gradwidget.watch() as outer:
        inner = trained(clear=False)
    assert [[each.code for each in report.findings] for report in (inner, outer.report)] == [["missing-zero-grad"]] * 2
    assert (torch.Tensor.backward, torch._C._len_torch_function_stack()) == (backward, 0)


def test_deleted_working_folder_costs_nothing(tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    trained()  # torch's own first imports need the folder
    (tmp_path / "gone").rmdir()
    assert trained(clear=False).findings[0].location.file.endswith("test_watch.py")


@pytest.mark.parametrize(
    ("options", "words"), [({"trace": "some"}, "'auto' or 'all'"), ({"ignore": ["nan-gradients"]}, "Did you mean")]
)
def test_bad_arguments_are_refused_before_the_block(options, words):
    with pytest.raises(ValueError, match=words):
        gradwidget.watch(**options)


@pytest.mark.parametrize("ignore", ["missing-zero-grad", ["missing-zero-grad"], {"missing-zero-grad", "graph-reused"}])
def test_ignore_takes_a_code_or_several(ignore):
    assert trained(clear=False, ignore=ignore).silenced == ("missing-zero-grad",)
    assert trained(clear=False).assert_healthy(ignore=ignore) is None


def test_assert_healthy_fails_with_the_text_report():
    trained().assert_healthy()
    report = trained(clear=False)
    with pytest.raises(AssertionError) as failed:
        report.assert_healthy(ignore=["graph-reused"])
    assert str(failed.value) == str(report)
    assert "warning[missing-zero-grad]" in str(report)
    with pytest.raises(ValueError, match="Did you mean missing-zero-grad"):
        report.assert_healthy(ignore=["missing-zerograd"])


def test_assert_healthy_fails_where_nothing_was_checked():
    with gradwidget.watch() as watched:
        nn.Linear(3, 1)(torch.ones(3))
    with pytest.raises(AssertionError, match="No backward pass ran"):
        watched.report.assert_healthy()


def test_to_dict_is_strict_json_with_the_keys_that_are_relied_on():
    fine, zero, nan, unused = (nn.Parameter(torch.zeros(2)) for _ in range(4))
    frozen = nn.Linear(2, 1, bias=False).requires_grad_(False)
    opt = torch.optim.SGD([fine, zero, nan, unused], lr=0.1)
    with gradwidget.watch() as watched:
        root = nan.sqrt().sum()
        (fine.sum() + (zero * 0).sum() + root + frozen(fine).sum() * 0).backward()
        opt.step()
        opt.zero_grad()
    data = watched.report.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert data["schema"] == 1
    rows = {each["name"]: (each["shape"], each["status"], each["grad_norm"]) for each in data["parameters"]}
    assert rows == {
        "fine": ([2], "ok", pytest.approx(2**0.5)),
        "zero": ([2], "zero", 0),
        "unused": ([2], "none", None),
        "nan": ([2], "non-finite", None),
        "frozen.weight": ([1, 2], "frozen", None),
    }
    assert all(each["reason"] for each in data["parameters"] if each["status"] != "ok")
    first = data["findings"][0]
    assert (first["code"], first["severity"], type(first["title"])) == ("nan-gradient", "warning", str)
    where = first["location"]
    assert where["file"].endswith("test_watch.py")
    assert where["source"] == Path(__file__).read_text().splitlines()[where["line"] - 1]
    assert where["source"].strip() == "root = nan.sqrt().sum()"
