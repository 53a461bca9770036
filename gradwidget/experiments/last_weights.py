"""Experiments on the model as the run left it: its inputs swapped between samples, and its batch norm in both modes."""

from contextlib import suppress

from torch import Tensor

from gradwidget.capture.keeping.steps import Call, KeptModel, Step
from gradwidget.data.experiments import Modes, Swap
from gradwidget.data.operations import is_a
from gradwidget.data.wording import number
from gradwidget.experiments.replay import NotPossible, change, replay, sample, value, weights_of
from gradwidget.experiments.sequences import inputs

FAINT = 1e-4  # of a value's largest entry


def batches(model: KeptModel) -> list[int]:
    """The inputs that have enough samples to swap."""
    return [op.id for _, op in inputs(model.steps[0]) if op.shape[0] > 3]


def swap_inputs(model: KeptModel) -> Swap:
    """The first and the last sample keep their places, so a loss that reads only one of those stays the same."""
    step, weights = model.steps[0], weights_of(model)
    with suppress(NotPossible):
        now = weights_of(model, as_they_are_now=True)
        weights = now if all(each.isfinite().all() for each in now.values()) else weights
    swapped = {key: value(step.data[key]).clone() for key in batches(model)}
    for rows in swapped.values():
        rows[1:-1] = rows[1:-1].roll(1, 0)
    before: dict[int, Tensor] = {}
    after: dict[int, Tensor] = {}
    replay(step, weights, {}, lambda op, tensor: before.update({op.id: sample(tensor)}))
    replay(step, weights, swapped, lambda op, tensor: after.update({op.id: sample(tensor)}))
    if not (last := max((key for key in before if change(before[key], after[key]) > FAINT), default=0)):
        raise NotPossible("the first layer gave the same result for every sample")
    # The loss itself may hardly change: it is a mean over samples whose targets the model cannot tell.
    readers = (call.op for call in step.calls if any(op.id == last for op in call.reads))
    end = next((op for op in readers if op.shape and not is_a(op.name, "loss")), None)
    text = f"With the inputs swapped between samples, the output {'stayed the same' if end else 'changed'}."
    return Swap("swapped inputs", text, step.backward.id, end)


def batch_norms(step: Step) -> list[Call]:
    """Those that would use running statistics in eval mode."""
    calls = (each for each in step.calls if each.op.name == "batch_norm" and each.kwargs.get("training"))
    return [each for each in calls if each.args[1] is not None]


def in_eval_mode(step: Step) -> Step:
    """Only its batch norm."""
    changed = {each.op.id: each._replace(kwargs=each.kwargs | {"training": False}) for each in batch_norms(step)}
    return step._replace(calls=[changed.get(each.op.id, each) for each in step.calls])


def score_in_both_modes(model: KeptModel) -> Modes:
    """Dropout stays as it was, so all the difference is that of the statistics."""
    step, norms, weights = model.steps[0], batch_norms(model.steps[0]), weights_of(model, as_they_are_now=True)
    running = {slot.value: value(step.data[slot.value], as_it_is_now=True) for each in norms for slot in each.args[1:3]}
    scale = step.backward.scale or 1
    training, evaluation = (replay(each, weights, running).item() / scale for each in (step, in_eval_mode(step)))
    text = (
        f"One training batch had a loss of {number(training)} with its own statistics in batch norm, and of "
        f"{number(evaluation)} with those of eval mode."
    )
    return Modes("both modes", text, step.backward.id, norms[0].op, training, evaluation)
