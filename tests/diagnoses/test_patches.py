"""Patches for an error that is explained after the fact. Those of watched runs are in tests/cases/patches."""

import pytest
from shell import alarms

import gradwidget

SETUP = """net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, scale = torch.randn(8, 3), nn.Parameter(torch.ones(1))"""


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
def test_untraced_write_to_a_leaf_is_put_under_no_grad_only_if_it_is_an_update(shell, cell, is_an_update):
    shell.must_run(SETUP)
    assert shell.run(cell).error
    shell.must_run("%gradcheck")
    (finding,) = alarms(gradwidget.last_report())
    assert (finding.code, finding.patch is not None) == ("inplace-on-leaf", is_an_update)
    assert ("If the loss should depend" in finding.fix) != is_an_update
