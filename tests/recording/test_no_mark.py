"""Watching changes nothing, holds nothing alive, and leaves torch as it was found."""

import contextlib
import gc
import subprocess
import sys
import traceback
import weakref

import pytest
import torch
from diagnoses import programs
from hypothesis import given, settings
from hypothesis import strategies as st
from sameness import checked_and_unchanged
from torch import nn
from torch.optim import optimizer

import gradwidget
from gradwidget.data.trace import BackwardPass, Op


def state_of_torch():
    owners = (torch, torch.Tensor, torch.autograd, torch.overrides, nn.Module, torch.optim.Optimizer)
    owners += (torch.no_grad, torch.enable_grad, torch.set_grad_enabled, torch.inference_mode)
    owners += (sys.modules["torch._dynamo.eval_frame"],)
    functions = {(str(owner), name): each for owner in owners for name, each in vars(owner).items()}
    return (
        {key: each for key, each in functions.items() if type(each).__name__ == "function"},
        torch._C._len_torch_function_stack(),
        [*optimizer._global_optimizer_pre_hooks, *optimizer._global_optimizer_post_hooks],
    )


@given(st.integers(0, 10**6), st.sampled_from([None, *programs.CODES]), st.sampled_from(["", "--trace all"]))
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
def test_random_programs_give_the_same_results_and_leave_torch_as_found(seed, fault, options):
    torch.optim.SGD([torch.zeros(1)])  # the first optimizer imports dynamo, which patches torch for good
    before, program = state_of_torch(), programs.build(seed, fault)
    checked_and_unchanged(program.setup, program.cell, options)
    assert state_of_torch() == before


TRAPS = {
    "attention's fast path": """\
net = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2).eval()
with torch.no_grad():
    out = net(torch.randn(2, 5, 8), src_key_padding_mask=torch.arange(5) > torch.tensor([[2], [4]]))""",
    "where warnings point": """\
import warnings
with warnings.catch_warnings(record=True) as caught:
    torch.tensor(torch.ones(1)); F.softmax(torch.ones(2, 2)); F.mse_loss(torch.ones(2, 1), torch.ones(2))
assert len(caught) == 3 and not any("gradwidget" in each.filename for each in caught)
print([each.filename.startswith("<ipython") for each in caught])""",
    "swap_tensors": "a, b = nn.Linear(2, 2), nn.Linear(2, 2)\na(torch.ones(2)).sum().backward()\n"
    "torch.utils.swap_tensors(a.weight, b.weight)",
    "pickle and deepcopy": "import copy, io\nnet = nn.Linear(2, 2)\nnet(torch.ones(2)).sum().backward()\n"
    "twin, file = copy.deepcopy(net), io.BytesIO()\ntorch.save(net, file)\nprint(file.tell(), vars(net.weight))",
    "a wrapper around a function of torch's": """\
from unittest import mock
def halved(original):
    return lambda z, *args, **kwargs: original(z / 2, *args, **kwargs)
x, gelu, relu = torch.randn(1, 4, 4, requires_grad=True), F.gelu, F.relu
for owner, name, args in ((F, "softmax", [0]), (F, "max_pool2d", [2]), (torch.Tensor, "norm", []), (F, "relu", [])):
    with mock.patch.object(owner, name, halved(getattr(owner, name))):
        print(getattr(owner, name)(x, *args))
with mock.patch.object(torch.autograd, "grad", halved(torch.autograd.grad)):
    print(torch.autograd.grad(x.sum(), x))
with mock.patch.object(F, "relu", F.silu):
    print(relu(x))""",
    "a frozen exception": """\
import dataclasses
@dataclasses.dataclass(frozen=True)
class Diverged(Exception):
    step: int
def hook(gradient):
    raise Diverged(1)
w = torch.ones(1, requires_grad=True)
w.register_hook(hook)
for run in (lambda: (w * 2).backward(), lambda: torch.autograd.grad(w * 2, w)):
    try:
        run()
    except Diverged as error:
        print(error)""",
    "prod": "w = torch.tensor([2.0, 0.0, 3.1], requires_grad=True)\nw.prod().backward()",
    "vectorised jacobian": "j = torch.autograd.functional.jacobian(torch.sin, torch.randn(3), vectorize=True)",
    "the user's own mode": """\
class Counting(torch.overrides.TorchFunctionMode):
    calls = 0
    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.calls += 1
        return func(*args, **(kwargs or {}))
net = nn.Linear(2, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
with Counting() as mode:
    net(torch.ones(2)).backward()
    opt.step()
print(mode.calls)""",
    "a subclass": """\
calls = []
class Logged(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        calls.append(1)
        return super().__torch_function__(func, types, args, kwargs)
w = torch.ones(2, requires_grad=True)
(w * torch.ones(2).as_subclass(Logged)).sum().backward()
count = len(calls)
del calls[:]""",
    "a dispatch mode": """\
from torch.utils.flop_counter import FlopCounterMode
net = nn.Linear(8, 8)
with FlopCounterMode(display=False) as flops:
    net(torch.ones(2, 8)).sum().backward()
print(flops.get_total_flops())""",
    "a view that was changed": "w = torch.ones(4, requires_grad=True)\nbase = w * 2\nview = base[:2]\nbase.mul_(3)\n"
    "view.sum().backward()",
    "huge and tiny gradients": "w = torch.ones(2, requires_grad=True)\n"
    "v = torch.ones(900, dtype=torch.half, requires_grad=True)\n"
    "((w * 1e30).sum() + (v * 3000).float().sum()).backward()",
}


@pytest.mark.parametrize("trap", TRAPS)
def test_known_trap(trap):
    report = checked_and_unchanged([], TRAPS[trap])
    assert report.error is None
    assert all(each.status != "non-finite" for each in report.parameters)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.MSELoss()(torch.ones(2), torch.ones(3)),
        lambda: torch.ones(1).backward(),
        lambda: torch.autograd.grad(torch.ones(1), torch.ones(1)),
        lambda: torch.ones(2).split(-1),
    ],
)
@pytest.mark.filterwarnings("ignore:Using a target size")
def test_traceback_has_the_frames_of_the_plain_run(call):
    def frames(context):
        with pytest.raises(RuntimeError) as raised, context:
            call()
        return [(each.filename, each.lineno) for each in traceback.extract_tb(raised.value.__traceback__)]

    assert frames(gradwidget.watch()) == frames(contextlib.nullcontext())


@pytest.mark.parametrize("set_before", [False, True])
def test_default_device_comes_and_goes(set_before):
    script = f"""\
import torch, gradwidget
net = torch.nn.Linear(2, 1)
if {set_before}:
    torch.set_default_device("cpu")
with gradwidget.watch():
    with torch.device("meta"):
        net.zero_grad()
    print(torch.ones(1).device)
    torch.set_default_device("meta")
    net.zero_grad()
    print(torch.ones(1).device)
    torch.set_default_device("cpu")
print(torch.ones(1).device, torch._C._len_torch_function_stack())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["cpu", "meta", "cpu", "1"], done.stderr


@pytest.fixture
def _no_collector():
    torch.optim.SGD([torch.zeros(1)])
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_collector")
@pytest.mark.parametrize("trace", ["auto", "all"])
def test_nothing_outlives_its_plain_life(trace):
    def alive(tensor):
        return weakref.ref(tensor.untyped_storage())

    def step():
        hidden = model[0](torch.randn(8, 3)).tanh()
        model[1](hidden).sum().backward(retain_graph=True)
        opt.step()
        gradient = alive(model[0].weight.grad)
        opt.zero_grad()
        return [alive(hidden), gradient]

    with gradwidget.watch(trace=trace) as watched:
        model = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 1))
        opt = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(5):
            assert [each() for each in step()] == [None, None]
    remains = [weakref.ref(model), weakref.ref(opt), alive(model[0].weight)]
    model = opt = None
    assert [each() for each in remains] == [None] * 3
    assert len(watched.report.parameters) == 4


@pytest.mark.usefixtures("_no_collector")
def test_log_is_freed_once_the_report_is_made(shell):
    def logged():
        return sum(type(each) in (Op, BackwardPass) for each in gc.get_objects())

    before = logged()
    report = shell.check("w = torch.ones(2, requires_grad=True)\nfor _ in range(9): (w * 2).sum().backward()")
    assert (report.history.total_steps, logged()) == (9, before)


@pytest.mark.usefixtures("_no_collector")
def test_deleted_model_is_freed_while_its_report_is_held(shell):
    shell.check("model = nn.Linear(3, 1)\nmodel(torch.ones(3)).backward()", "-o report")
    model = weakref.ref(shell.variables["model"])
    shell.must_run("del model")
    assert model() is None
    assert shell.variables["report"].parameters[0].name == "model.weight"


@pytest.mark.parametrize("is_on", [True, False])
def test_garbage_collector_is_left_as_the_user_set_it(shell, is_on):
    (gc.enable if is_on else gc.disable)()
    try:
        report = shell.check("import gc\nnn.Linear(2, 1)(torch.ones(2)).backward()\nin_cell = gc.isenabled()")
        report._repr_html_()
        assert shell.variables["in_cell"] == gc.isenabled() == is_on
    finally:
        gc.enable()
