"""Changes later positions or the padding of an input, and finds the operation through which that reaches an output."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from gradwidget.capture.keeping.steps import Call, KeptModel, Step
from gradwidget.data.experiments import Dependence, Name, Unshifted
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.experiments import sequences
from gradwidget.experiments.replay import NOISE, Tensors, change, data_of, replay, sample, trust, value, weights_of
from gradwidget.experiments.sequences import Comparison, Match

CLEAR = 5  # times the change in samples that were left alone, which batch norm passes on to them
ATTENTION = ("multi_head_attention_forward", "scaled_dot_product_attention", "softmax")
_TEXTS = {
    "later positions": ("Changing a token or value of the input {} the earlier output that has it as its target."),
    "padding": "Changing the padding {} the output.",
}


class Probe(NamedTuple):
    name: Name
    call: Call
    source: Op
    changed: Tensor
    length: int
    window: slice  # positions that should not notice
    comparison: Comparison
    rows: Tensor | None = None  # the outputs to look at; None for all
    controls: Tensor | None = None


class View:
    """What one replay gave: a sample of each value, taken in the probe's window where the value has a time axis."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self.samples: dict[int, Tensor] = {}
        self.outputs: list[Tensor] = []

    def __call__(self, op: Op, tensor: Tensor) -> None:
        probe = self._probe
        part = tensor[tuple(probe.window if size == probe.length else slice(None) for size in tensor.shape)]
        self.samples[op.id] = sample(part)
        if op.id == probe.comparison.prediction.id:
            rows = probe.comparison.rows(tensor)
            chosen = [rows[each].float() for each in (probe.rows, probe.controls) if each is not None]
            self.outputs = chosen or [sample(rows)[None]]


def probes(step: Step, match: Match | None) -> list[Probe]:
    found = [_later_positions(step, match)] if match and match.offset != 0 else []
    comparison = match.comparison if match else next(sequences.comparisons(step), None)
    if comparison and (padded := sequences.padding(step)):
        call, source, is_pad, time = padded
        ids, real = value(step.data[source.id]).cpu(), (~is_pad).all(1 - time).nonzero().flatten().tolist()
        window = slice(real[0], real[0] + 1) if real[0] == 0 else slice(real[-1], None)
        changed = ids.masked_fill(is_pad, ids[~is_pad][-1])
        found.append(Probe("padding", call, source, changed, ids.shape[time], window, comparison))
    return found


def _later_positions(step: Step, match: Match) -> Probe:
    """One position of every other sample. An odd one shares a pooling window with the one before it."""
    agrees, places = (each.reshape(*each.shape[:2], -1)[..., 0] for each in (match.agrees, match.places))
    counts = agrees.sum(1).tolist()
    at = max(range(len(counts)), key=lambda at: (counts[at], (at + match.shift) % 2, -abs(at - len(counts) / 2)))
    samples, position = agrees[at].nonzero().flatten(), at + match.shift
    changed = value(step.data[match.source.id]).cpu().clone()
    table = changed.permute(*match.axes, *range(len(match.axes), changed.dim()))
    old = table[position, samples[::2]]
    if changed.is_floating_point():
        table[position, samples[::2]] = changed.std() - old
    else:
        known = changed.unique()
        table[position, samples[::2]] = known[(torch.searchsorted(known, old) + 1) % len(known)]
    window, rows = slice(position - (match.offset or 1), position), places[at, samples]
    return Probe(
        "later positions",
        match.call,
        match.source,
        changed,
        len(table),
        window,
        match.comparison,
        rows[::2],
        rows[1::2],
    )


def run(model: KeptModel, asked: list[Probe]) -> Iterator[Dependence]:
    """Where nothing leaks this takes two passes: one unchanged, and one with all the changes at once."""
    step, views = model.steps[0], [View(each) for each in asked]
    trust(model, lambda op, tensor: [view(op, tensor) for view in views] and None)
    weights, is_sound = weights_of(model), False
    if asked[1:]:
        is_sound = all(
            change(*pair) <= NOISE for pair in zip(views[0].outputs, _view(step, weights, asked).outputs, strict=True)
        )
    for probe, before in zip(asked, views, strict=True):
        chain = [] if is_sound else _chain(step, probe, before, after := _view(step, weights, [probe]))
        if (
            not is_sound
            and not chain
            and (filled := _without_zeros(weights))
            and _has_crossed(step, probe, before, after)
        ):
            chain = _chain(step, probe, _view(step, filled, [probe], is_changed=False), _view(step, filled, [probe]))
        entry = _entry(step, probe, chain, weights)
        text = _TEXTS[probe.name].format("changed" if entry else "did not change")
        pooled = any(probe.length not in op.shape and is_a(op.name, "recurrent", "reduction") for op in chain)
        yield Dependence(probe.name, text, step.backward.id, probe.call.op, probe.comparison.call.op, entry, pooled)


def _view(step: Step, weights: Tensors, asked: list[Probe], is_changed: bool = True) -> View:
    changes: dict[int, Tensor] = {}
    for probe in asked if is_changed else ():
        old = value(step.data[key := probe.source.id])
        new = probe.changed.to(old.device)
        changes[key] = new.where(new != old, changes.get(key, old))
    replay(step, weights, changes, view := View(asked[0]))
    return view


def _chain(step: Step, probe: Probe, before: View, after: View) -> list[Op]:
    """The values that carry the change to the outputs, in forward order; none where the outputs are as they were."""
    scale = before.outputs[0].abs().max().item() or 1
    own, *others = ((a - b).abs().amax(1) / scale for a, b in zip(before.outputs, after.outputs, strict=True))
    floor = max([NOISE, *(CLEAR * each.max().item() for each in others if len(each))])
    if not own.median() > floor:
        return []
    wanted, chain = {probe.comparison.prediction.id}, []
    for call in reversed(step.calls):
        for _, op in call.makes:
            least = floor if probe.length in op.shape else 0
            if op.id in wanted and change(before.samples[op.id], after.samples[op.id]) > least:
                chain.append(op)
                wanted |= {each.id for each in call.reads}
    return chain[::-1]


def _entry(step: Step, probe: Probe, chain: list[Op], weights: Tensors) -> Op | None:
    """A value with no time axis may or may not mix positions, so only the first that has one shows the crossing."""
    crossed = next((op for op in chain if probe.length in op.shape), None)
    start = [op for op in chain if crossed is None or op.id <= crossed.id]
    mixers = (
        op
        for op in start
        if is_a(op.name, "reduction", "convolution", "norm", "recurrent", "average") or plain_name(op.name) in ATTENTION
    )
    entry = next(
        (op for op in mixers if op is crossed or plain_name(op.name) not in ("layer_norm", "softmax")), crossed
    )
    if probe.name == "later positions":
        is_routed = any(op.value_kind == "int" for op in start)  # by counts that stayed as they were recorded
        entry = entry or next((op for op in chain if not is_a(op.name, "view")), None)
        return None if is_routed or (entry and entry.name == "batch_norm") else entry
    if entry is None or plain_name(entry.name) in ATTENTION:
        return entry
    is_per_sample = (
        probe.comparison.prediction.shape[:1] == probe.source.shape[:1] and len(probe.comparison.prediction.shape) < 3
    )
    table = next((weights[step.weights[op.id]] for op in probe.call.reads if op.id in step.weights), None)
    old = value(step.data[probe.source.id])
    is_blank = table is not None and not table[old[old != probe.changed.to(old.device)][:1]].any()
    return entry if is_per_sample and (is_a(entry.name, "recurrent") or not is_blank) else None


def _has_crossed(step: Step, probe: Probe, before: View, after: View) -> bool:
    timed = (op.id for call in step.calls for _, op in call.makes if probe.length in op.shape)
    return any(change(before.samples[key], after.samples[key]) > NOISE for key in timed)


def _without_zeros(weights: Tensors) -> Tensors | None:
    """A layer or a gate that starts at zero lets nothing through, but only in the first step."""
    zeros = [key for key, each in weights.items() if (each.dim() > 1 or each.numel() == 1) and not each.any()]
    torch.default_generator.manual_seed(0)
    filled = {key: (0.1 * torch.randn(weights[key].shape)).to(weights[key]) for key in zeros}
    return {**weights, **filled} if zeros else None


def unshifted(step: Step, match: Match) -> Unshifted | None:
    """Not where the sequence goes through one vector, as in an autoencoder. Either axis of the ids may be time."""
    if match.offset != 0 or match.comparison.targets.is_floating_point():
        return None
    sides = match.source.shape[:2]
    reached = {match.source.id}
    for call in step.calls:
        if any(op.id in reached for op in call.reads):
            reached |= {
                op.id
                for _, op in call.makes
                if _has_all_positions(op, sides) or _has_all_positions(op, match.places.shape[:2])
            }
    if match.comparison.prediction.id not in reached:
        return None
    is_scattered = all(((match.agrees.int().diff(dim=axis) == 1).sum(axis) > 1).any() for axis in (0, 1))
    is_causal = any(_reads_left_to_right(step, call, length) for call in step.calls for length in sides)
    lookup, loss = match.call.op, match.comparison.call.op
    return Unshifted("later positions", "", step.backward.id, lookup, loss, is_causal, is_scattered)


def _has_all_positions(op: Op, sides: tuple[int, ...]) -> bool:
    return Counter(sides) <= Counter(op.shape) or math.prod(sides) in op.shape


def _reads_left_to_right(step: Step, call: Call, length: int) -> bool:
    if is_a(call.op.name, "recurrent"):
        return not call.op.argument("both_ways")
    masks = (step.data[op.id].copy for op in data_of(call, step) if op.shape[-2:] == (length, length))
    corners = ((each[..., 1, 0], each[..., 0, 1], each[..., 0, -1]) for each in masks if each is not None)
    is_masked = any((past != ahead).any() and (ahead == far).all() for past, ahead, far in corners)
    return is_masked or bool(call.op.argument("is_causal"))
