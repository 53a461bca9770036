"""What to suspect after an overfit test, each from something seen in it."""

import itertools
import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from gradwidget.data.wording import number
from gradwidget.extras.overfitting.result import Trial
from gradwidget.extras.overfitting.samples import are_same, tensors_in
from gradwidget.extras.overfitting.training import Task

_LARGE = 50  # typical size of a value, above which default initialisation and these learning rates do not suit it
_ASK_GRADCHECK = "Run one training step under `%%gradcheck` for the line."
_LAST_RESORT = (
    "The model may be too small, or its last activation may be unable to reach the targets. "
    "Check too that the loss suits the output."
)


def regardless(task: Task) -> tuple[str, ...]:
    """What is worth saying even of a model that memorised: one working layer can be enough for ten samples."""
    if not math.isfinite(task.start):
        return (f"The loss is {number(task.start)} before any training. {_ASK_GRADCHECK}",)
    if not task.first_loss.requires_grad:
        return (f"The loss is cut off from every parameter. {_ASK_GRADCHECK}",)
    gradients = {name: each.grad for name, each in task.untrained.named_parameters() if each.requires_grad}
    missing = [name for name, grad in gradients.items() if grad is None]
    spoiled = [name for name, grad in gradients.items() if grad is not None and not grad.sum().isfinite()]
    faults = {"No gradient reaches": missing, "The first gradient is NaN or infinite for": spoiled}
    return tuple(f"{fault} {_some(names)}. {_ASK_GRADCHECK}" for fault, names in faults.items() if names)


def of(task: Task, trials: Sequence[Trial]) -> tuple[str, ...]:
    """Why no trial memorised the samples, the likeliest cause first."""
    if not (math.isfinite(task.start) and task.first_loss.requires_grad):
        return ()
    found = (*_in_the_loss(task, trials), *_in_the_data(task), *_in_the_model(task))
    return found or tuple(_in_the_curves(task, trials)) or (() if regardless(task) else (_LAST_RESORT,))


def _in_the_loss(task: Task, trials: Sequence[Trial]) -> Iterator[str]:
    output, targets = task.first_output, task.samples.targets
    if task.loss_below is None and any(loss < 0 for trial in trials for loss in trial.losses):
        yield (
            "The loss went below zero. `nll_loss` does that when it gets raw scores and not `log_softmax`. "
            "If yours may be negative, say what counts as memorised with `loss_below`."
        )
    if not (isinstance(output, Tensor) and isinstance(targets, Tensor)):
        return
    if output.shape != targets.shape and output.numel() == targets.numel():
        yield (
            f"The output has shape {list(output.shape)} and the targets {list(targets.shape)}. "
            "Broadcasting may compare every output with every target: give them the same shape."
        )
    if output.ndim > 1 and output.shape[1] > 1 and output.min() >= 0 and (output.sum(1) - 1).abs().max() < 1e-3:
        yield (
            "The model's outputs are probabilities. `cross_entropy` applies softmax itself and needs raw scores: "
            "if that is your loss, take the softmax out of the model."
        )


def _in_the_data(task: Task) -> Iterator[str]:
    samples = task.samples
    pairs = itertools.combinations(range(samples.size), 2)
    if any(are_same(samples.inputs, *pair) and not are_same(samples.targets, *pair) for pair in pairs):
        yield "Some samples have the same input and different targets. No model can fit both: check the data."
    for name, part in (("inputs", samples.inputs), ("targets", samples.targets)):
        size = max((each.abs().mean().item() for each in tensors_in(part) if each.is_floating_point()), default=0)
        if size > _LARGE:
            yield f"The {name} are large, {number(size)} on average. Scale them to a mean of 0 and a spread of 1."


def _in_the_model(task: Task) -> Iterator[str]:
    parameters = dict(task.untrained.named_parameters())
    if frozen := [name for name, each in parameters.items() if not each.requires_grad]:
        yield f"Part of the model is frozen, and the rest may be too little: {_some(frozen)}."
    if dead := [name for name, each in parameters.items() if each.grad is not None and not each.grad.any()]:
        yield f"The first gradient is exactly zero for {_some(dead)}. {_ASK_GRADCHECK}"
    with torch.no_grad():
        again = task.loss(task.samples.feed(task.untrained)).item()
    if not math.isclose(again, task.start, rel_tol=1e-3):
        yield "Two forward passes gave different losses. Turn off noise, augmentation and `F.dropout` for this test."


def _in_the_curves(task: Task, trials: Sequence[Trial]) -> Iterator[str]:
    finished = [each.losses for each in trials if math.isfinite(each.losses[-1])]
    if not finished:
        yield f"The loss became NaN or infinite at every learning rate. Try lower ones. {_ASK_GRADCHECK}"
        return
    best = min(finished, key=lambda losses: losses[-1])
    last_quarter = best[len(best) * 3 // 4 - 1 :]
    is_falling_fast = best[-1] - task.floor < 0.9 * (last_quarter[0] - task.floor)
    has_not_slowed = last_quarter[0] - best[-1] > 0.2 * (task.start - best[-1])
    if best[-1] > task.start:
        yield "The loss rose at every learning rate. Try lower `learning_rates`."
    elif is_falling_fast or has_not_slowed:
        yield "The loss was still falling at the end. Try more `steps`, or higher `learning_rates`."


def _some(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
