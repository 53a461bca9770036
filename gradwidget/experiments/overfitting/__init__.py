"""The overfit test: can a copy of the model memorise a handful of samples?"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from torch import Tensor, nn

from gradwidget.capture import state
from gradwidget.capture.random_state import random_state_kept
from gradwidget.experiments.overfitting import isolation, suspects
from gradwidget.experiments.overfitting.result import OverfitResult
from gradwidget.experiments.overfitting.samples import Samples
from gradwidget.experiments.overfitting.training import Task, train


def overfit(
    model: nn.Module,
    batch: tuple[Any, Any] | list[Any] | Mapping[str, Any],
    loss_fn: Callable[[Any, Any], Tensor] | None = None,
    *,
    samples: int = 10,
    steps: int = 300,
    learning_rates: Iterable[float] = (1e-3, 1e-2, 1e-1),
    loss_below: float | None = None,
    progress: bool = True,
) -> OverfitResult:
    """Train copies of `model` on a few samples, and say whether it can memorise them and what to suspect if not.

    `batch` is `(inputs, targets)`, and the loss is `loss_fn(model(inputs), targets)`. A tuple or a dict of inputs is
    passed as several arguments. A batch that is one dict has its targets under "labels". Without `loss_fn`, the model
    is given the targets too, and returns its own loss. One copy is trained with Adam for each learning rate.
    `loss_below` replaces the built-in test of having memorised. The model, the batch and the random state are left as
    they are.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be an nn.Module, not {type(model).__name__}")
    if isinstance(loss_fn, type):
        raise TypeError(f"loss_fn is the class {loss_fn.__name__}; pass an instance, {loss_fn.__name__}()")
    if loss_fn is not None and not callable(loss_fn):
        raise TypeError(f"loss_fn must be a function of (output, targets), not {type(loss_fn).__name__}")
    for name, value, least in (("samples", samples, 2), ("steps", steps, 1)):
        if not isinstance(value, int) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    rates = list(learning_rates) if isinstance(learning_rates, Iterable) else []
    if not rates or not all(isinstance(rate, int | float) and 0 < rate < math.inf for rate in rates):
        raise ValueError(f"learning_rates must be a list of positive numbers, not {learning_rates!r}")
    if not any(each.requires_grad for each in model.parameters()):
        raise ValueError("the model has nothing to train: it has no parameters, or all of them are frozen")

    # In a checked cell, the report is about the user's own training and not about the copies'.
    with state.all_closed(), isolation.gradients_on(), random_state_kept(model.parameters()):
        task = Task(model, Samples.pick(batch, samples), loss_fn, loss_below)
        trials = tuple(train(task, rate, steps, progress) for rate in rates)
        return OverfitResult(task.samples.size, trials, suspects.of(task, trials))
