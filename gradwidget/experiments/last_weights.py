"""Experiments on the model as the run left it: its inputs swapped between samples, and its batch norm in both modes."""

from contextlib import suppress

from torch import Tensor

from gradwidget.capture.keeping.steps import Call, KeptModel
from gradwidget.data.experiments import Modes, Swap
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.wording import number
from gradwidget.experiments.replay import NotPossible, change, data_of, replay, sample, value, weights_of

FAINT = 1e-4  # of a value's largest entry


def swap_inputs(model: KeptModel) -> Swap:
    """The first and the last sample keep their places, so a loss that reads only one of those stays the same."""
    step, weights = model.steps[0], weights_of(model)
    with suppress(NotPossible):
        now = weights_of(model, as_they_are_now=True)
        weights = now if all(each.isfinite().all() for each in now.values()) else weights
    swapped = {}
    for call in step.calls:
        for op in data_of(call, step)[:1] if is_a(call.op.name, "picks", "product", "recurrent", "norm") else ():
            if op.shape[:1] > (3,) and len(data_of(call, step)) + sum(
                each.id in step.weights for each in call.reads
            ) == len(call.reads):
                swapped[op.id] = rows = value(step.data[op.id]).clone()
                rows[1:-1] = rows[1:-1].roll(1, 0)
    before: dict[int, Tensor] = {}
    changes: dict[int, float] = {}
    replay(step, weights, watch=lambda op, tensor: before.update({op.id: sample(tensor)}))
    replay(step, weights, swapped, lambda op, tensor: changes.update({op.id: change(before[op.id], sample(tensor))}))
    last = max((key for key, size in changes.items() if size > FAINT), default=None)
    if last is None:
        raise NotPossible("no input with several different samples was found")
    end = next((call.op for call in step.calls if any(op.id == last for op in call.reads)), None)
    end = (
        end
        if end and not is_a(end.name, "loss") and not (plain_name(end.name) in ("mean", "sum") and not end.shape)
        else None
    )
    end = (
        end if end and changes.get(last) and any(call.op.id == last and call.op.shape for call in step.calls) else None
    )
    text = f"With the inputs swapped between samples, the output {'stayed the same' if end else 'changed'}."
    return Swap("swapped inputs", text, step.backward.id, end)


def batch_norms(model: KeptModel) -> list[Call]:
    calls = (each for each in model.steps[0].calls if each.op.name == "batch_norm" and each.kwargs.get("training"))
    return [each for each in calls if each.args[1] is not None]


def score_in_both_modes(model: KeptModel) -> Modes:
    """Dropout stays as it was, so all the difference is that of the statistics."""
    step, norms, weights = model.steps[0], batch_norms(model), weights_of(model, as_they_are_now=True)
    running = {slot.value: value(step.data[slot.value], as_it_is_now=True) for each in norms for slot in each.args[1:3]}
    keys = {each.op.id for each in norms}
    calls = [
        each._replace(kwargs=each.kwargs | {"training": False}) if each.op.id in keys else each for each in step.calls
    ]
    scale = step.backward.scale or 1
    training, evaluation = (
        replay(each, weights, running).item() / scale for each in (step, step._replace(calls=calls))
    )
    text = f"One training batch scored {number(training)} with its own batch norm statistics, and {number(evaluation)} with those of eval mode."
    return Modes("both modes", text, step.backward.id, norms[0].op, training, evaluation)
