"""Trains one copy at one learning rate, and decides when it has memorised the samples."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from gradwidget.data.wording import number
from gradwidget.experiments.overfitting import isolation
from gradwidget.experiments.overfitting.result import Trial
from gradwidget.experiments.overfitting.samples import Samples
from gradwidget.experiments.progress import can_redraw, show

REMAINING_SHARE = 0.01  # of the loss that can be trained away, at most this much is left in a model that memorised
OWN_SHARE = 0.1  # the same where the lowest possible loss is unknown, as that of a text's first tokens is
_STEPS_PER_UPDATE = 10


class Task:
    """The samples and the loss, with what the model does on them before any training."""

    def __init__(
        self, model: nn.Module, samples: Samples, loss_fn: Callable[[Any, Any], Tensor] | None, loss_below: float | None
    ) -> None:
        self.model, self.samples, self.loss_below = model, samples, loss_below
        self._loss_fn: Callable[[Any, Any], Tensor]
        self._loss_fn = isolation.copy_of(loss_fn) if isinstance(loss_fn, nn.Module) else loss_fn or samples.own_loss
        self._has_own_loss = loss_fn is None
        self.untrained = isolation.copy_for_training(model)
        try:
            self.first_output = self.output(self.untrained)
            self.first_loss = self.loss(self.first_output)
        except Exception as error:
            call = "model(inputs, targets)" if loss_fn is None else "loss_fn(model(inputs), targets)"
            error.add_note(f"overfit computes {call} on {samples.size} rows of the batch.")
            raise
        self.start = self.first_loss.item()
        backward(self.first_loss, trainable(self.untrained))
        self.floor = self._lowest_possible_loss()
        self.start_on_wrong_targets = self.loss_on_wrong_targets(self.first_output)
        with torch.no_grad():  # as `lambda output, _: output.loss` does
            self._ignores_targets = self._loss_fn(self.first_output, samples.equal_targets()).item() == self.start

    def output(self, model: nn.Module) -> Any:
        """A model that computes its own loss must run again for other targets, and so stands for its output."""
        return model if self._has_own_loss else self.samples.feed(model)

    def reads_one_sample(self) -> bool:
        """Whether only one row of the output gets a gradient."""
        output = self.first_output
        if not isinstance(output, Tensor) or not output.requires_grad or output.shape[:1] != (self.samples.size,):
            return False
        backward(self.loss((free := output.detach().requires_grad_()).clone()), [free])
        return free.grad is not None and int(free.grad.reshape(len(free), -1).any(1).sum()) == 1

    def loss(self, output: Any, shift: int = 0) -> Tensor:
        loss = self._loss_fn(output, self.samples.shifted_targets(shift))
        if not isinstance(loss, Tensor):
            raise TypeError(f"loss_fn must return a tensor, not {type(loss).__name__}; leave out `.item()`")
        if loss.numel() != 1:
            raise ValueError(f"loss_fn must return one number, not shape {list(loss.shape)}; take its `.mean()`")
        return loss

    def loss_on_wrong_targets(self, output: Any) -> float:
        """A model that answers with the average target scores as well on these as on the right ones."""
        shifts = range(1, min(self.samples.size, 10))
        with torch.no_grad():
            return sum(self.loss(output, shift).item() for shift in shifts) / len(shifts)

    def is_memorised(self, loss: float, output: Any) -> bool:
        if self.loss_below is not None:
            return loss < self.loss_below
        if not 0 <= loss < math.inf:
            return False
        left, share = loss - self.floor, OWN_SHARE if self._has_own_loss else REMAINING_SHARE
        # A model that is trained already starts low, and is measured against the wrong targets alone.
        if left > share * (max(self.start, self.start_on_wrong_targets) - self.floor):
            return False
        if self._ignores_targets:
            return True
        wrong = self.loss_on_wrong_targets(output)
        return left <= share * (wrong - self.floor) and not math.isclose(wrong, loss, rel_tol=0.01)

    def _lowest_possible_loss(self) -> float:
        """Above zero with label smoothing, for one. It is found by optimising the output itself, with no model."""
        first = self.first_output
        if not isinstance(first, Tensor) or not first.is_floating_point() or not first.ndim:
            return 0.0
        # On the CPU, a value outside the range that the loss accepts is an exception; on a GPU it ends the process.
        output = first.detach().cpu().contiguous().clone().requires_grad_()
        optimizer = torch.optim.LBFGS([output], max_iter=50, line_search_fn="strong_wolfe")
        loss_fn = isolation.copy_of(self._loss_fn).cpu() if isinstance(self._loss_fn, nn.Module) else self._loss_fn

        def closure() -> Tensor:
            optimizer.zero_grad()
            loss = loss_fn(output.clone(), self.samples.targets_on_cpu())
            loss.backward(inputs=[output])
            return loss

        with suppress(Exception):
            optimizer.step(closure)
            lowest = closure().item()
            if REMAINING_SHARE * self.start < lowest <= self.start:
                return lowest
        return 0.0


def train(task: Task, rate: float, steps: int, progress: bool) -> Trial:
    model = isolation.copy_for_training(task.model)
    losses: list[float] = []
    optimizer, memorised = None, False
    for step in range(steps + 1):
        output = task.output(model)
        loss = task.loss(output)
        losses.append(loss.item())
        memorised = task.is_memorised(losses[-1], output)
        if memorised or step == steps or not math.isfinite(losses[-1]) or not loss.requires_grad:
            break
        if progress and step % _STEPS_PER_UPDATE == 0 and can_redraw(sys.stdout):
            show(sys.stdout, f"learning rate {rate:g}: step {step} of {steps}, loss {number(losses[-1])}")
        optimizer = optimizer or torch.optim.Adam(trainable(model), rate)  # lazy layers have their shapes only now
        optimizer.zero_grad()
        backward(loss, trainable(model))
        optimizer.step()
    trial = Trial(rate, tuple(losses), memorised)
    if progress:
        show(sys.stdout, str(trial), end="\n")
    return trial


def trainable(model: nn.Module) -> list[Tensor]:
    return [each for each in model.parameters() if each.requires_grad]


def backward(loss: Tensor, parameters: list[Tensor]) -> None:
    """Only into the copy: `loss_fn` may use the user's own model, as a weight penalty does."""
    if loss.requires_grad:
        loss.backward(inputs=[each for each in parameters if not nn.parameter.is_lazy(each)])
