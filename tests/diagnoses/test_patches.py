"""Which edit each situation gets. patch_programs.txt holds the programs, each as the diff that its patch must be."""

import re
from pathlib import Path

import pytest
from shell import PRELUDE, alarms, fresh_shell

import gradwidget
from gradwidget import sources
from gradwidget.capture import internals

SETUP = """torch.manual_seed(0)
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()"""
_, *PARTS = re.split(r"(?m)^=== (.+)\n", Path(__file__).with_name("patch_programs.txt").read_text(encoding="utf-8"))
DIFFS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.fixture(scope="module")
def one_shell():
    with fresh_shell("%load_ext gradwidget", PRELUDE) as shell:
        yield shell


def side(diff, without):
    return "\n".join(line[2:] for line in diff.rstrip().split("\n") if not line.startswith(without))


def check(shell, program):
    shell.must_run("%reset -f", PRELUDE, SETUP)
    return shell.check(program)


@pytest.mark.parametrize("name", DIFFS)
def test_patch_is_the_expected_edit_and_repairs_the_program(one_shell, name):
    report = check(one_shell, side(DIFFS[name], "+"))
    patch = alarms(report)[0].patch
    if name.endswith("no patch"):
        assert patch is None, report
        return
    if name == "a buffer that asks for a gradient" and not internals.SHOWS_INDEXING:
        pytest.xfail("this version of torch hides indexing from function modes")
    assert patch, report
    (cell,) = patch.cells
    assert patch.repaired(cell, sources.cells()[cell]).partition("\n")[2] == side(DIFFS[name], "-"), report
    repaired = check(one_shell, side(DIFFS[name], "-"))
    assert (repaired.error, alarms(repaired)) == (None, []), repaired


@pytest.mark.parametrize(
    ("cell", "is_an_update"),
    [
        ("out = torch.zeros(8, 1, requires_grad=True)\nout[0] = net(x[0])", False),
        ("out = torch.zeros(8, 1, requires_grad=True)\nout[0] = net(x[0])  # out.grad is wanted", False),
        ("out, net.gradient_scale = torch.zeros(8, requires_grad=True), 2\nout[0] = net.gradient_scale * scale", False),
        ("scale.sum().backward()\nscale -= 0.1 * scale.grad", True),
        ("scale.sum().backward()\nscale -= (\n    0.1 * scale.grad\n)", True),
        ("scale.sum().backward()\nscale.sub_(\n    0.1 * scale.grad\n)", True),
    ],
)
def test_untraced_write_to_a_leaf_is_put_under_no_grad_only_if_it_is_an_update(one_shell, cell, is_an_update):
    one_shell.must_run("%reset -f", PRELUDE, SETUP)
    assert one_shell.run(cell).error
    one_shell.must_run("%gradcheck")
    (finding,) = alarms(gradwidget.last_report())
    assert (finding.code, finding.patch is not None) == ("inplace-on-leaf", is_an_update)
    assert ("If the loss should depend" in finding.fix) != is_an_update
