"""Changes later positions or the padding of an input, and finds the operation through which that reaches an output."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from gradwidget.capture.keeping.steps import Call, KeptModel, Step
from gradwidget.data.experiments import Dependence, Name, Unshifted
from gradwidget.data.operations import Trait, is_a
from gradwidget.data.trace import Op
from gradwidget.experiments import sequences
from gradwidget.experiments.last_weights import batch_norms, in_eval_mode
from gradwidget.experiments.replay import NOISE, Tensors, change, data_of, replay, sample, trust, value, weights_of
from gradwidget.experiments.sequences import Comparison, Match

_ATTENTION = ("multi_head_attention_forward", "scaled_dot_product_attention", "softmax")
_MIXING: tuple[Trait, ...] = ("reduction", "convolution", "recurrent", "average")
_TEXTS = {
    "later positions": "Changing one position of the input showed that {} output can see its own target.",
    "padding": "Changing the padding showed that {} output depends on it.",
}


class Probe(NamedTuple):
    name: Name
    call: Call
    source: Op
    changed: Tensor
    windows: dict[int, slice]  # by the size of a time axis: positions that should not notice
    comparison: Comparison
    rows: Tensor | None = None  # the outputs to look at, if not all

    def has_time(self, op: Op) -> bool:
        return not self.windows.keys().isdisjoint(op.shape)


class View:
    """What one replay gave: a sample of each value, taken in the probe's window where the value has a time axis."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self.samples: dict[int, Tensor] = {}
        self.outputs = torch.empty(0)

    def __call__(self, op: Op, tensor: Tensor) -> None:
        probe = self._probe
        self.samples[op.id] = sample(tensor[tuple(probe.windows.get(size, slice(None)) for size in tensor.shape)])
        if op.id == probe.comparison.prediction.id:
            rows = probe.comparison.rows(tensor)
            self.outputs = sample(rows)[None] if probe.rows is None else rows[probe.rows].float().nan_to_num(0, 0, 0)


def probes(step: Step, match: Match | None) -> list[Probe]:
    found = [_later_positions(match)] if match and match.offset != 0 else []
    comparison = match.comparison if match else next(sequences.comparisons(step), None)
    if comparison and (padded := sequences.padding(step)):
        call, source, ids, is_pad, time = padded
        real = int((~is_pad).all(1 - time).nonzero()[0 if not is_pad.select(time, 0).any() else -1])
        windows = {ids.shape[time]: slice(real, real + 1)}
        found.append(Probe("padding", call, source, ids.masked_fill(is_pad, ids[~is_pad][-1]), windows, comparison))
    return found


def _later_positions(match: Match) -> Probe:
    """One position of every sample. An odd one shares a pooling window with the one before it."""
    agrees, places = (each.reshape(*each.shape[:2], -1)[..., 0] for each in (match.agrees, match.places))
    counts = agrees.sum(1).tolist()
    at = max(range(len(counts)), key=lambda at: (counts[at], (at + match.shift) % 2, -abs(at - len(counts) / 2)))
    samples, position, changed = agrees[at].nonzero().flatten(), at + match.shift, match.given.clone()
    table = changed.permute(*match.axes, *range(len(match.axes), changed.dim()))
    old = table[position, samples]
    if changed.is_floating_point():
        table[position, samples] = changed.std() - old
    else:
        known = changed.unique()
        table[position, samples] = known[(torch.searchsorted(known, old) + 1) % len(known)]
    windows = {len(places): slice(at, at + 1), match.length: slice(position - (match.offset or 1), position)}
    rows = places[at, samples]
    return Probe("later positions", match.call, match.source, changed, windows, match.comparison, rows)


def run(model: KeptModel, asked: list[Probe]) -> Iterator[Dependence]:
    """Where nothing leaks this takes two passes: one unchanged, and one with all the changes at once.

    Batch norm takes a third. In training it mixes all positions a little, which it no longer does in eval mode.
    """
    step, views = in_eval_mode(model.steps[0]), [View(each) for each in asked]
    trust(model, *views)
    weights = weights_of(model)
    if batch_norms(model.steps[0]):
        replay(step, weights, {}, *views)
    is_sound = asked[1:] and change(views[0].outputs, _view(step, weights, asked[0], asked).outputs) <= NOISE
    for probe, before in zip(asked, views, strict=True):
        after = before if is_sound else _view(step, weights, probe, [probe])
        chain = _chain(step, probe, before, after)
        timed = (op.id for call in step.calls for _, op in call.makes if probe.has_time(op))
        is_blocked = not chain and any(change(before.samples[key], after.samples[key]) > NOISE for key in timed)
        if is_blocked and (filled := _without_zeros(weights)):
            chain = _chain(step, probe, _view(step, filled, probe, []), _view(step, filled, probe, [probe]))
        entry = _entry(step, probe, chain, weights)
        text = _TEXTS[probe.name].format("an" if entry else "no")
        pooled = any(not probe.has_time(op) and is_a(op.name, "recurrent", "reduction") for op in chain)
        yield Dependence(probe.name, text, step.backward.id, probe.call.op, probe.comparison.call.op, entry, pooled)


def _view(step: Step, weights: Tensors, probe: Probe, applied: list[Probe]) -> View:
    changes: dict[int, Tensor] = {}
    for each in applied:
        old = value(step.data[key := each.source.id])
        new = each.changed.to(old.device)
        changes[key] = new.where(new != old, changes.get(key, old))
    replay(step, weights, changes, view := View(probe))
    return view


def _chain(step: Step, probe: Probe, before: View, after: View) -> list[Op]:
    """The values that carry the change to the outputs, in forward order; none where the outputs are as they were."""
    each_row = (before.outputs - after.outputs).abs().amax(1) / (before.outputs.abs().max().item() or 1)
    wanted, chain = {probe.comparison.prediction.id}, []
    for call in reversed(step.calls) if each_row.median() > NOISE else ():
        for _, op in call.makes:
            if op.id in wanted and change(before.samples[op.id], after.samples[op.id]) > NOISE * probe.has_time(op):
                chain.append(op)
                wanted |= {each.id for each in call.reads}
    return chain[::-1]


def _entry(step: Step, probe: Probe, chain: list[Op], weights: Tensors) -> Op | None:
    """Only a value with a time axis shows that the change has crossed. It may have done so in one just before."""
    crossed = next(filter(probe.has_time, chain), None)
    before = [op for op in chain if crossed is None or op.id < crossed.id]
    entry = next((op for op in before if is_a(op.name, *_MIXING) or op.name in _ATTENTION[:2]), crossed)
    if probe.name == "later positions":
        is_routed = any(op.value_kind == "int" for op in before)  # by counts, which stayed as they were recorded
        return None if is_routed else entry
    if entry is None or entry.name in _ATTENTION:
        return entry
    # A table whose row for the padding is zero masks it already, for all but a recurrent layer.
    table = next(weights[step.weights[op.id]] for op in probe.call.reads if op.id in step.weights)
    ids = value(step.data[probe.source.id])
    is_masked = not table[ids[ids != probe.changed.to(ids.device)][:1].long()].any()
    is_per_sample = len(probe.comparison.targets) in ids.shape and len(probe.comparison.prediction.shape) < 3
    return entry if is_per_sample and (is_a(entry.name, "recurrent") or not is_masked) else None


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
