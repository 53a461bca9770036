"""What a trace holds for the rules."""

import pytest
import torch
from torch import nn

from gradwidget import sources
from gradwidget.capture import internals
from gradwidget.capture.recorder import Recorder
from gradwidget.capture.tensors import measure
from gradwidget.data.options import Options


def trace_of(program, **options):
    recorder = Recorder(sources.read, Options(**options), None)
    recorder.start(None)
    try:
        program()
    finally:
        recorder.stop()
    return recorder.finish([], None)


def named(trace, name):
    return [op for op in trace.ops.values() if op.name == name]


@pytest.mark.parametrize(
    ("call", "name", "argument", "value"),
    [
        (lambda x: x.softmax(1), "softmax", "dim", 1),
        (lambda x: torch.softmax(x, dim=-1), "softmax", "dim", -1),
        (lambda x: nn.Softmax(0)(x), "softmax", "dim", 0),
        (lambda x: x.sum((0, 1), True), "sum", "dim", (0, 1)),
        (lambda x: x.sum(), "sum", "dim", None),
        (lambda x: x.view(3, -1), "view", "shape", (3, -1)),
        (lambda x: x.reshape([6]), "reshape", "shape", (6,)),
        (lambda x: x.clamp_(0.5), "clamp_", "min", 0.5),
        (lambda x: nn.Dropout(0.25)(x), "dropout", "p", 0.25),
        (lambda x: x.to(dtype=torch.int64), "to", "dtype", "int64"),
    ],
)
def test_scalar_arguments_by_name(call, name, argument, value):
    (op,) = named(trace_of(lambda: call(torch.ones(2, 3))), name)
    assert op.argument(argument) == value


def test_dtypes():
    trace = trace_of(lambda: torch.ones(2).double().long().bool())
    assert [op.dtype for op in trace.ops.values()] == ["float32", "float64", "int64", "bool"]


def test_train_mode_of_each_call():
    net = nn.Sequential(nn.Linear(2, 2))

    def program():
        for outer, inner in ((True, True), (True, False)):
            net.train(outer)[0].train(inner)
            net(torch.ones(2))
        net.eval()(torch.ones(2))

    modes = [[training for _, training in op.place.calls] for op in named(trace_of(program), "linear")]
    assert modes == [[True, True], [False, True], [False, False]]


def test_learning_rates_of_each_step_and_group():
    net = nn.Linear(2, 1)
    opt = torch.optim.SGD([{"params": [net.weight]}, {"params": [net.bias], "lr": 4.0}], lr=1.0)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(opt, 0.5)

    def program():
        for _ in range(3):
            net(torch.ones(2)).backward()
            opt.step()
            scheduler.step()

    assert [each.rates for each in trace_of(program).optimizer_steps] == [(1, 4), (0.5, 2), (0.25, 1)]


def test_chain_of_the_users_frames():
    def inner():
        return torch.ones(1).exp()

    def outer():
        return inner()

    (op,) = named(trace_of(outer), "exp")
    assert [site.function.rpartition(".")[2] for site in op.place.stack[:3]] == ["inner", "outer", "trace_of"]


def test_statistics_are_taken_only_on_request_and_before_a_write():
    def program():
        for _ in range(10):
            torch.tensor([-3.0, 4.0]).relu_().exp()

    assert trace_of(program).statistics == {}
    statistics = list(trace_of(program, measured={"relu"}).statistics.values())
    assert [each[:5] for each in statistics] == [(-3, 4, 0.5, pytest.approx(12.5**0.5), True)] * 3


def test_statistic_of_a_huge_tensor_reads_only_a_sample():
    huge = torch.arange(10.0).expand(10**6, 10**6, 10)  # reading all of it would take days
    assert measure.sample(huge).numel() <= measure.SAMPLE
    assert measure.summary(huge)[:2] == [0, 9]


def test_view_made_out_of_sight_is_not_taken_for_a_freed_one_with_its_id():
    data, reused = torch.ones(9, 1), []

    def program():
        for _ in range(50):
            freed = id(data.unsqueeze(1))
            with internals.unobserved():
                unseen = data.narrow(0, 0, 8)
            reused.append(id(unseen) == freed)
            unseen.neg()

    trace = trace_of(program, trace_all=True)
    assert any(reused)
    assert {trace.ops[op.inputs[0]].shape for op in named(trace, "neg")} == {(8, 1)}


def test_gradient_asked_for_a_view_made_out_of_sight_is_not_put_down_to_a_freed_one():
    data, reused = torch.ones(9, 1, requires_grad=True), []

    def program():
        for _ in range(50):
            loss = data.sum()
            freed = id(data.unsqueeze(1))
            with internals.unobserved():
                unseen = data.narrow(0, 0, 8)
            reused.append(id(unseen) == freed)
            torch.autograd.grad(loss, unseen, allow_unused=True)

    trace = trace_of(program, trace_all=True)
    assert any(reused)
    assert {asked.op for record in trace.passes for asked in record.asked} == {None}
