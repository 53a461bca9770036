"""Watching changes no function's result, over the sample inputs that torch tests itself with."""

import inspect
import warnings

import pytest
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves, tree_map_only

import gradwidget

SAMPLES = 12  # of each function, spread evenly over those that torch has
UNSET_MEMORY = ("empty", "resize", "lstsq")  # two plain calls of these differ


def same(first, second):
    if isinstance(first, torch.Tensor):
        plain = (each.detach().to_dense() for each in (first, second))
        torch.testing.assert_close(*plain, rtol=0, atol=0, equal_nan=True)
    else:
        assert repr(first) == repr(second)


def outcome(function, args, kwargs):
    args, kwargs = tree_map_only(torch.Tensor, lambda each: each.clone(), (args, kwargs))
    torch.manual_seed(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            return tree_leaves([function(*args, **kwargs), args, kwargs])
    except Exception as error:
        return [type(error)]


def assert_same_when_watched(calls):
    plain = [outcome(*call) for _, *call in calls]
    with gradwidget.watch(trace="all"):
        watched = [outcome(*call) for _, *call in calls]
    for (name, *_), before, after in zip(calls, plain, watched, strict=True):
        try:
            for pair in zip(before, after, strict=True):
                same(*pair)
        except (AssertionError, ValueError) as error:
            pytest.fail(f"{name} differs when it is watched: {error}")


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_every_function_on_torchs_own_samples(part):
    from torch.testing._internal.common_methods_invocations import op_db

    calls = []
    for info in op_db[part::4]:
        if torch.float32 in info.dtypes and not any(word in info.name for word in UNSET_MEMORY):
            samples = list(info.sample_inputs("cpu", torch.float32, requires_grad=info.supports_autograd))
            for each in samples[:: len(samples) // SAMPLES + 1]:
                calls.append((info.name, info.op, (each.input, *each.args), each.kwargs))
    assert len(calls) > 500
    assert_same_when_watched(calls)


def python_functions():
    """Those that hand themselves to a mode. A sample may never set an optional argument, so each is tried apart."""
    owners = (torch, F, torch.Tensor, torch.nn.init)
    functions = {each for owner in owners for each in vars(owner).values() if inspect.isfunction(each)}
    own = (each for each in functions if not hasattr(each, "__wrapped__"))
    return sorted((each for each in own if "handle_torch_function" in each.__code__.co_names), key=repr)


def test_every_optional_argument_arrives():
    class Arrived(BaseException):
        pass

    class Stopper(torch.Tensor):
        """Being a subclass, it is asked after the modes, by the call that ours makes."""

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            frame = inspect.currentframe()
            while frame and frame.f_code is not wanted:
                frame = frame.f_back
            if frame and function.__name__ in wanted.co_name:
                raise Arrived(dict(frame.f_locals))
            return super().__torch_function__(function, types, args, kwargs)

    tensor, checked = torch.ones(1).as_subclass(Stopper), 0
    for function in python_functions():
        parameters, wanted = inspect.signature(function).parameters.values(), function.__code__
        required = [tensor for each in parameters if each.default is each.empty and each.kind < each.VAR_POSITIONAL]
        optional = {each.name: object() for each in parameters if each.default is not each.empty}
        with gradwidget.watch():
            try:
                function(*required, **optional)
            except Arrived as arrived:
                assert {name: arrived.args[0][name] for name in optional} == optional, function
                checked += bool(optional)
            except Exception:  # it looks at its arguments before it hands them over
                pass
    assert checked > 80


@pytest.mark.skipif("weight" not in inspect.signature(F.l1_loss).parameters, reason="this torch has no such argument")
def test_weighted_l1_loss_keeps_its_weight():
    x = torch.zeros(2, requires_grad=True)
    with gradwidget.watch():
        loss = F.l1_loss(x, torch.tensor([1.0, 100.0]), weight=torch.tensor([1.0, 0.0]))
        loss.backward()
    assert (loss.item(), x.grad.tolist()) == (1.0, [-1.0, 0.0])
