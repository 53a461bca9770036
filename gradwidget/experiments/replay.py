"""Runs a kept step again. Only torch's own functions are called, and nothing of the user's is written."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from gradwidget.capture import internals, random_state, state
from gradwidget.capture.keeping.steps import Call, Held, KeptModel, Slot, Step, tensors_in
from gradwidget.data.trace import Op

Tensors = Mapping[int, Tensor]
Watcher = Callable[[Op, Tensor], None]  # is shown each value as it is made
NOISE = 1e-5  # of a tensor's largest entry: a smaller change may be rounding
SAME_LOSS = 1e-6  # some kernels of a GPU add in no fixed order


class NotPossible(Exception):
    """Its text says why."""


class OverBudget(NotPossible):
    pass


def replay(step: Step, weights: Tensors, changed: Tensors, *watchers: Watcher, learns: bool = False) -> Tensor:
    """The loss. `weights` are by leaf, and `changed` replaces some of the step's data."""
    values = {key: weights[leaf] for key, leaf in step.weights.items()}
    values |= {key: value(held).clone() for key, held in step.data.items() if key not in changed}
    values |= {key: each.clone() for key, each in changed.items()}
    last_reader = {op.id: call for call in step.calls for op in call.reads}
    for call in step.calls:
        if call.random_state:
            random_state.restore(*call.random_state)
        precision = torch.autocast(*call.autocast, cache_enabled=False) if call.autocast else nullcontext()
        with torch.set_grad_enabled(learns and call.has_graph), precision:
            kwargs = {name: _filled(each, values) for name, each in call.kwargs.items()}
            results = tensors_in(call.function(*_filled(call.args, values), **kwargs))
        results += [values[op.id] for op in call.reads]
        for at, op in call.makes:
            values[op.id] = results[at]
            for watch in watchers:
                watch(op, results[at])
        for op in call.reads:
            if last_reader[op.id] is call:
                values.pop(op.id, None)
    return values[step.backward.roots[0]]


def value(held: Held, as_it_is_now: bool = False) -> Tensor:
    """For reading only. Batch norm writes its statistics without a trace, so a vector is never the user's own."""
    if (as_it_is_now or held.copy is None) and (live := held.live()) is not None:
        return live if live.dim() > 1 else live.clone()
    if held.copy is None or as_it_is_now:
        raise NotPossible("the model or its batch had been freed")
    return held.copy.to(held.device)


def weights_of(model: KeptModel, as_they_are_now: bool = False) -> dict[int, Tensor]:
    return {leaf: value(held, as_they_are_now) for leaf, held in model.weights.items()}


def trust(model: KeptModel, *watchers: Watcher) -> None:
    """Raises `NotPossible` unless the unchanged replay gives the step's own loss."""
    if not model.obstacle and (watchers or not model.is_trusted):
        step = model.steps[0]
        loss = replay(step, weights_of(model), {}, *watchers).item()
        model.is_trusted = math.isclose(loss, step.backward.loss or 0, rel_tol=SAME_LOSS)
        model.obstacle = "" if model.is_trusted else "the replay did not give the step's own loss"
    if model.obstacle:
        raise NotPossible(model.obstacle)


def data_of(call: Call, step: Step) -> list[Op]:
    return [op for op in call.reads if op.id in step.data]


def sample(tensor: Tensor, most: int = 4096) -> Tensor:
    flat = tensor.reshape(-1)
    flat = flat[:: len(flat) // most | 1]  # an even stride might stay in one column
    return (flat.abs() if flat.is_complex() else flat).to(torch.float32, copy=True).nan_to_num(0, 0, 0)


def change(before: Tensor, after: Tensor) -> float:
    """Between two samples, relative to their largest entry."""
    if before.shape != after.shape:
        return math.inf
    return (before - after).abs().max().item() / (before.abs().max().item() or 1) if before.numel() else 0.0


@contextmanager
def isolated(model: KeptModel) -> Iterator[None]:
    """Hidden from every mode and every watcher, and with the random state put back."""
    devices = {each.device for each in (*model.weights.values(), *model.steps[0].data.values())}
    with state.all_closed(), internals.unobserved(), random_state.of_torch_kept(devices), ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))  # which also turns grad mode on
        for kind, _ in filter(None, map(internals.autocast, devices)):
            stack.enter_context(torch.autocast(kind, enabled=False))
        # `catch_warnings` would make the user's once-only warnings show again.
        stack.callback(setattr, warnings, "showwarning", warnings.showwarning)
        warnings.showwarning = lambda *_, **__: None
        yield


def _filled(argument: Any, values: Tensors) -> Any:
    kind = type(argument)
    if kind is tuple or kind is list:
        return kind([_filled(each, values) for each in argument])
    return values[argument.value] if kind is Slot else argument
