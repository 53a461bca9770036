"""Every edit that a finding lists as "not a fix" must still get a finding."""

import inspect
import sys

import pytest
from shell import alarms

from gradwidget.rules import all_rules

NET = "net, x = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1)), torch.randn(4, 3)\n"
LOOP = "for _ in range(5):\n    opt.zero_grad()\n    {}\n    opt.step()"
ONE_LAYER = "net, x = nn.Linear(3, 1), torch.randn(4, 3)\nopt = torch.optim.SGD(net.parameters(), lr=0.1)\n"
TRAINED = NET + "opt = torch.optim.SGD(net.parameters(), lr=0.1)\n"
WITHOUT_A_GRAPH = [
    ("graph-detached", "loss = net(x).detach().sum()"),
    ("grad-mode-off", "with torch.no_grad(): loss = net(x).sum()"),
    ("non-differentiable-op", "loss = (net(x) > 0).float().sum()"),
    ("nothing-requires-grad", "loss = net.requires_grad_(False)(x).sum()"),
    ("nothing-requires-grad", "w = torch.ones(3)\nloss = (x @ w).square().sum()"),
]
FORCING = ["loss.requires_grad = True", "loss = torch.tensor(loss, requires_grad=True)"]
RETAIN, UNUSED = ("retain_graph=True", "retain_graph=True"), (", allow_unused=True", "allow_unused=True")
SLOPE = "w = torch.ones(3, requires_grad=True)\n"
# (code, the program with a gap for the edit, the edit, the words in "not a fix"), and then, where the edit turns
# the bug into another, the code of that
EDITS = [
    *(
        (code, f"{NET}{line}\n{{}}\nloss.backward()", edit, "requires_grad")
        for code, line in WITHOUT_A_GRAPH
        for edit in FORCING
    ),
    (
        "graph-detached",
        SLOPE + "b = nn.Parameter(torch.ones(3))\ntorch.autograd.grad((w.detach() * b).sum(), w{})",
        *UNUSED,
    ),
    ("input-not-in-graph", SLOPE + "torch.autograd.grad(w.square().sum(), w[:2]{})", *UNUSED),
    ("missing-create-graph", SLOPE + "(g,) = torch.autograd.grad(w.sin().sum(), w, {})\ng.sum().backward()", *RETAIN),
    ("graph-reused", ONE_LAYER + "out = net(x)\n" + LOOP.format("out.square().sum().backward({})"), *RETAIN),
    ("graph-reused", TRAINED + "out = net(x)\n" + LOOP.format("out.square().sum().backward({})"), *RETAIN),
    (
        "graph-reused",
        ONE_LAYER
        + "out = net(x)\nout.sum().backward({})\nopt.step(); opt.zero_grad()\nout.mean().backward()\nopt.step()",
        *RETAIN,
    ),
    (
        "graph-reused",
        TRAINED
        + "out = net(x)\nout.sum().backward({})\nopt.step(); opt.zero_grad()\nout.mean().backward()\nopt.step()",
        *RETAIN,
        "saved-tensor-modified",
    ),
    (
        "state-carried-over",
        ONE_LAYER + "h = 0\n" + LOOP.format("h = (h + net(x)).tanh()\n    h.sum().backward({})"),
        *RETAIN,
    ),
    (
        "state-carried-over",
        TRAINED + "h = 0\n" + LOOP.format("h = (h + net(x)).tanh()\n    h.sum().backward({})"),
        *RETAIN,
    ),
    ("saved-tensor-modified", NET + "gate = net(x).sigmoid()\ngate{}.mul_(2)\ngate.sum().backward()", ".data", ".data"),
    (
        "needs-detach",
        TRAINED + "h = net[0](x){}.numpy()\nnet[1](torch.tensor(h)).sum().backward()\nopt.step()",
        ".detach()",
        ".detach()",
        "graph-detached",
    ),
    ("nan-gradient", SLOPE + "out = (w - 2).sqrt()\n{}\nout.sum().backward()", "out = out.nan_to_num()", "nan_to_num"),
    (
        "nan-gradient",
        SLOPE + "out = (w - 2).sqrt()\n{}\nout.sum().backward()",
        "out = out.where(w > 2, 0)",
        "torch.where",
    ),
    (
        "nan-gradient",
        SLOPE + "x = torch.tensor([1, float('nan'), 1])\nout = w * x\n{}\nout.sum().backward()",
        "out = out[~x.isnan()]",
        "masking",
    ),
    (
        "samples-mixed",
        "conv, y = nn.Conv1d(2, 3, 1), torch.arange(40) % 3\nscores = conv(torch.randn(8, 2, 5)){}\n"
        "F.cross_entropy(scores.view(-1, 3), y).backward()",
        ".contiguous()",
        ".contiguous()",
    ),
    (
        "non-finite-loss",
        NET + "loss = net(x)[x[:, 0] > 100].mean() + net(x).square().mean()\nloss.backward()\nprint(loss{})",
        ".nan_to_num()",
        "nan_to_num",
    ),
    (
        "unscaled-input",
        "net, x = nn.Linear(3, 1), torch.randn(64, 3)\ny = x[:, 1:].sum(1, keepdim=True)\nx[:, 0] *= 5000\n"
        "opt = torch.optim.SGD(net.parameters(), lr=1e-3{})\n"
        + LOOP.replace("5", "40").format("F.mse_loss(net(x), y).backward()"),
        " * 1e-5",
        "smaller learning rate",
    ),
]


@pytest.mark.parametrize("row", EDITS, ids=[f"{each[0]}-{at}" for at, each in enumerate(EDITS)])
def test_false_fix_is_still_found(shell, row):
    code, program, edit, words, *becomes = row
    (finding,) = alarms(shell.check(program.format("")))
    assert (finding.code, words in finding.not_a_fix) == (code, True), finding
    report = shell.check(program.format(edit))
    assert [each.code for each in alarms(report)][:1] == (becomes or [code]), report
    assert "fixed:" not in (report.changes or "") or becomes or report.error


def test_every_rule_that_names_a_false_fix_is_tried():
    sources = {code: inspect.getsource(sys.modules[rule.check.__module__]) for code, rule in all_rules().items()}
    naming = {code for code, source in sources.items() if "not_a_fix" in source or "_blocked.diagnose" in source}
    assert naming == {each[0] for each in EDITS}
