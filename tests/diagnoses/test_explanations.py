"""What a finding says besides its code and its line."""

import pytest
from sameness import checked_and_unchanged
from shell import alarms, blamed, spans

NET = "net, x = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), torch.randn(8, 3)\n"
TRAINED = NET + "opt = torch.optim.SGD(net.parameters(), lr=0.1)\n"
RNN = """\
cell, h = nn.RNNCell(2, 4), torch.randn(1, 4)
opt = torch.optim.SGD(cell.parameters(), lr=0.1)
for x in torch.randn(6, 1, 2):
    opt.zero_grad()
    h = cell(x, h)
    h.square().mean().backward({})
    opt.step()
"""


def test_one_cut_is_one_finding_that_lists_all_it_starves(shell):
    report = shell.check("""\
body, head = nn.Sequential(*(nn.Linear(3, 3) for _ in range(20))), nn.Linear(3, 2)
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
features = body(torch.randn(8, 3))
size, winner = features.norm().item(), features.argmax(1)
head(features.detach()).square().mean().backward()
opt.step()""")
    (finding,) = report.findings
    assert (finding.code, finding.location.line) == ("graph-detached", 6)
    assert len(finding.parameters) == 40


def test_several_possible_cuts_are_all_listed(shell):
    report = shell.check(NET + "a = net(x).detach()\nb = net(x).data\n(a + b).sum().backward()")
    (finding,) = report.findings
    assert {"a = net(x).detach()", "b = net(x).data"} <= set(spans(finding))
    assert "further cuts" in finding.what


def test_in_place_names_who_overwrote_and_who_saved(shell):
    (finding,) = shell.check(NET + "gate = net(x).sigmoid()\ngate *= 2\ngate.sum().backward()").findings
    assert spans(finding) == ["gate *= 2", "gate = net(x).sigmoid()", "gate.sum().backward()"]
    assert "`gate = gate * 2`" in finding.fix


def test_second_backward_names_what_is_shared_and_who_freed_it(shell):
    (finding,) = shell.check(NET + "out = net(x)\nout.sum().backward()\nout.mean().backward()").findings
    assert (finding.code, finding.title.split()[0]) == ("graph-reused", "`out`")
    assert spans(finding) == ["out = net(x)", "out.sum().backward()", "out.mean().backward()"]


def test_nan_from_the_maths_gives_its_step_and_input(shell):
    report = shell.check("""\
w = torch.tensor(2.5, requires_grad=True)
opt = torch.optim.SGD([w], lr=1)
for _ in range(6):
    opt.zero_grad()
    (w + 0 * w.sqrt()).backward()
    opt.step()""")
    (finding,) = report.findings
    assert (finding.title, finding.step) == ("`sqrt` makes NaN from -0.5", 4)
    assert report.history.first_bad_step == 4


def test_nan_from_the_data_is_told_apart(shell):
    shell.must_run(NET + "x[2, 1] = float('nan')")
    (finding,) = shell.check("net(x).square().mean().backward()").findings
    assert (finding.code, finding.title) == ("nan-gradient", "The input data holds NaN")


@pytest.mark.parametrize("forcing", ["loss.requires_grad = True", "loss = torch.tensor(loss, requires_grad=True)"])
def test_flag_forced_over_a_cut(shell, forcing):
    cell = TRAINED + f"loss = net(x).detach().square().mean()\n{forcing}\nloss.backward()\nopt.step()"
    (finding,) = shell.check(cell).findings
    assert (finding.code, finding.location.line) == ("graph-detached", 4)
    assert forcing in spans(finding)
    assert "mends nothing" in finding.what


def test_retain_graph_is_named_as_no_fix(shell):
    (finding,) = alarms(shell.check(RNN.format("")))
    assert finding.not_a_fix.startswith("`retain_graph=True`")


def test_retain_graph_over_carried_state_is_the_same_bug(shell):
    report = shell.check(RNN.format("retain_graph=True"))
    assert "inplace operation" in report.error
    assert blamed(report) == [("state-carried-over", "h = cell(x, h)")]


def test_retain_graph_that_makes_the_graph_grow(shell):
    report = shell.check("""\
w, total = torch.ones(3, requires_grad=True), torch.zeros(3)
opt = torch.optim.SGD([w], lr=0.01)
for x in torch.randn(6, 3):
    opt.zero_grad()
    total = (total + w + x).tanh()
    total.sum().backward(retain_graph=True)
    opt.step()""")
    assert blamed(report) == [("state-carried-over", "total = (total + w + x).tanh()")]
    assert "The graph grew" in report.findings[0].what


def test_data_that_silences_an_in_place_error(shell):
    report = shell.check(NET + "gate = net(x).sigmoid()\ngate.data *= 2\ngate.sum().backward()")
    assert report.error is None
    assert blamed(report) == [("saved-tensor-modified", "gate.data *= 2")]


def test_grad_read_before_any_backward(shell):
    report = shell.check(NET + "loss = net(x).sum()\nnet[0].weight.grad.norm()\nloss.backward()")
    assert blamed(report) == [("grad-read-at-wrong-time", "net[0].weight.grad.norm()")]
    assert report.verdict.level == "error"


def test_tensor_never_wrapped_in_a_parameter(shell):
    report = shell.check(
        NET
        + """\
net.scale = torch.ones(1, requires_grad=True)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
(net(x) * net.scale).square().mean().backward()
opt.step()"""
    )
    assert blamed(report) == [("not-in-optimizer", "net.scale = torch.ones(1, requires_grad=True)")]
    assert "nn.Parameter" in report.findings[0].fix


@pytest.mark.parametrize("mistake", ["net(x, x)", "nett(x)", "None.shape", "1 / 0"])
def test_error_that_is_not_about_gradients_gets_no_cause(shell, mistake):
    report = shell.check(NET + f"net(x).sum().backward()\nprint(net(x).argmax().item())\n{mistake}")
    assert report.findings == ()
    assert report.verdict.level == "unknown"
    assert "not about gradients" in report.verdict.text


def test_forward_that_starts_with_no_grad_lists_each_parameter_once(shell):
    shell.must_run("class Fixed(nn.Linear):\n    @torch.no_grad()\n    def forward(self, x): return x @ self.weight")
    shell.must_run("net = Fixed(1, 1)")
    report = shell.check("net(torch.ones(1)).backward()")
    assert [each.name for each in report.parameters] == ["net.weight", "net.bias"]


def test_error_in_a_custom_backward_is_shown_on_its_line(shell):
    line = "def backward(ctx, gradient): return gradient * ctx.scale"
    function = "class Twice(torch.autograd.Function):\n    @staticmethod\n    def forward(ctx, x): return x * 2"
    report = shell.check(
        f"{function}\n    @staticmethod\n    {line}\nTwice.apply(nn.Parameter(torch.ones(1))).backward()"
    )
    assert blamed(report) == [("wrong-custom-backward", line)]
    assert report.findings[0].title == "`Twice.backward` raises AttributeError"


def test_bias_whose_gradient_cancels_is_no_finding(shell):
    cell = "net, x = nn.Linear(1, 1), torch.tensor([[1.0], [-1.0]])\n(net(x) * x).sum().backward()"
    report = shell.check(cell)
    assert [each.status for each in report.parameters] == ["ok", "zero"]
    assert report.findings == ()


NOISY = """\
class Noisy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.noise = torch.rand_like(x)
        return x * ctx.noise

    @staticmethod
    def backward(ctx, incoming):
        return incoming * ctx.noise * {}

Noisy.apply(torch.rand(50, 50, requires_grad=True)).sum().backward()
"""


@pytest.mark.parametrize(("factor", "options", "found"), [(1, "--numeric", 0), (2, "--numeric", 1), (2, "", 0)])
def test_numeric_check_is_opt_in_and_restores_the_random_state(factor, options, found):
    report = checked_and_unchanged([], NOISY.format(factor), options)
    assert [each.code for each in report.findings] == ["wrong-custom-backward"] * found
