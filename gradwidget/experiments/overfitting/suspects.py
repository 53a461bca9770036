"""What to suspect after an overfit test, from what the rules find and from what only this test can see."""

import itertools
import math
from collections.abc import Iterator, Sequence

import torch

from gradwidget.data.finding import Finding
from gradwidget.data.wording import number
from gradwidget.experiments.overfitting import checked
from gradwidget.experiments.overfitting.result import Trial
from gradwidget.experiments.overfitting.samples import are_same, tensors_in
from gradwidget.experiments.overfitting.training import Task
from gradwidget.rules.model.unscaled_input import LARGE

_LAST_RESORT = "The model may be too small, or its last activation may be unable to reach the targets."


def of(task: Task, trials: Sequence[Trial]) -> tuple[str, ...]:
    """The likeliest cause first. One working layer can be enough for ten samples, so a success can have some too."""
    has_memorised = any(each.memorised for each in trials)
    findings = checked.findings(task, has_memorised)
    alarms = [_sentences(each) for each in findings if each.severity != "note"]
    if alarms or has_memorised:
        return tuple(alarms)
    notes = [_sentences(each) for each in findings]
    found = (*_in_the_data(task), *_in_the_model(task), *notes, *_below_zero(task, trials))
    return found or tuple(_in_the_curves(task, trials)) or (_LAST_RESORT,)


def _sentences(finding: Finding) -> str:
    where = f", at {finding.location}" if finding.location else ""
    return f"{finding.title} (`{finding.code}`{where}). {finding.fix}"


def _below_zero(task: Task, trials: Sequence[Trial]) -> Iterator[str]:
    if task.loss_below is None and any(loss < 0 for trial in trials for loss in trial.losses):
        yield "The loss went below zero. If it may be negative, say what counts as memorised with `loss_below`."


def _in_the_data(task: Task) -> Iterator[str]:
    samples = task.samples
    pairs = itertools.combinations(range(samples.size), 2)
    if any(are_same(samples.inputs, *pair) and not are_same(samples.targets, *pair) for pair in pairs):
        yield "Some samples have the same input and different targets. No model can fit both: check the data."
    sizes = (each.abs().mean().item() for each in tensors_in(samples.targets) if each.is_floating_point())
    if (size := max(sizes, default=0)) > LARGE:
        yield f"The targets are large, {number(size)} on average. Scale them to a mean of 0 and a spread of 1."


def _in_the_model(task: Task) -> Iterator[str]:
    if task.reads_one_sample():
        yield f"The loss reads the output of only one of the {task.samples.size} samples. Check how it indexes that."
    parameters = dict(task.untrained.named_parameters())
    if frozen := [name for name, each in parameters.items() if not each.requires_grad]:
        yield f"Part of the model is frozen, and the rest may be too little: {_some(frozen)}."
    with torch.no_grad():
        again = task.loss(task.output(task.untrained)).item()
    if not math.isclose(again, task.start, rel_tol=1e-3):
        yield "Two forward passes gave different losses. Turn off noise, augmentation and `F.dropout` for this test."


def _in_the_curves(task: Task, trials: Sequence[Trial]) -> Iterator[str]:
    finished = [each.losses for each in trials if math.isfinite(each.losses[-1])]
    if not finished:
        yield "The loss became NaN or infinite at every learning rate. Try lower ones."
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
