"""Finds, from the values of a kept step, targets that are entries of an input, and inputs that are padded."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from gradwidget.capture.keeping.steps import Call, Step, behind
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.experiments.replay import data_of

FEWEST_MATCHES = 8
MOST_OFFSET = 32
MOST_TRIED = 4  # losses, and inputs


class Comparison(NamedTuple):
    """Where a prediction meets its targets."""

    call: Call
    prediction: Op
    targets: Tensor
    counts: Tensor  # whether each target is part of the loss

    def rows(self, prediction: Tensor) -> Tensor:
        """One for each target."""
        has_classes = is_a(self.call.op.name, "loss") and prediction.dim() > self.targets.dim() > 0
        return (prediction.movedim(1, -1) if has_classes else prediction).reshape(self.targets.numel(), -1)


class Match(NamedTuple):
    """The target at each position is the input `shift` positions on. Tables have the axes time, sample and the rest."""

    comparison: Comparison
    call: Call
    source: Op
    given: Tensor
    axes: tuple[int, ...]  # of the input, in the order of the tables
    places: Tensor  # of the targets among all of them
    agrees: Tensor  # whether a target counts and is that input
    is_exact: bool
    shift: int
    offset: int | None  # from an output's own position to its target's, where that is known

    @property
    def length(self) -> int:
        return self.source.shape[self.axes[0]]


def comparisons(step: Step) -> Iterator[Comparison]:
    """The last one first."""
    for at, call in list(enumerate(step.calls))[::-1]:
        made = [op for op in call.reads if op.id not in step.data and op.id not in step.weights]
        given = [step.data[op.id].copy for op in data_of(call, step) if op.shape]
        if not (is_a(call.op.name, "loss") or plain_name(call.op.name) in ("gather", "sub")) or not made or not given:
            continue
        if (targets := given[0]) is None or not targets.numel() or torch.Size(made[0].shape).numel() % targets.numel():
            continue
        counts = targets == targets if targets.is_floating_point() else targets != call.kwargs.get("ignore_index", -100)
        for mask in (step.data[op.id].copy for later in step.calls[at + 1 :] for op in data_of(later, step)):
            if mask is not None and mask.numel() == counts.numel():
                counts = counts & (mask != 0).reshape(counts.shape)
            elif mask is not None and mask.shape == counts.shape[-1:]:
                counts = counts & (mask != 0)
        yield Comparison(call, made[0], targets, counts)


def inputs(step: Step) -> list[tuple[Call, Op]]:
    """Data where it first meets a weight."""
    layers = (each for each in step.calls if is_a(each.op.name, "picks", "product", "recurrent", "norm"))
    first = (each for each in layers if all(op.id in step.data or op.id in step.weights for op in each.reads))
    return [(call, op) for call in first for op in data_of(call, step)[:1] if op.shape and op.value_kind != "bool"]


def _sequences(step: Step) -> list[tuple[Call, Op, Tensor]]:
    found = ((call, op, step.data[op.id].copy) for call, op in inputs(step) if len(op.shape) in (2, 3))
    return [(call, op, tensor) for call, op, tensor in found if tensor is not None][:MOST_TRIED]


def best_match(step: Step) -> Match | None:
    """An encoder may rightly hold the targets, so an input that is one step behind them, as a decoder's is, wins."""
    pairs = itertools.product(itertools.islice(comparisons(step), MOST_TRIED), _sequences(step))
    found = [each for comparison, given in pairs if (each := _match(step, comparison, *given))]
    return max(found[::-1], key=lambda each: (each.offset != 0, len(each.places) == each.length), default=None)


def _match(step: Step, comparison: Comparison, call: Call, source: Op, given: Tensor) -> Match | None:
    targets, counts, original = comparison.targets, comparison.counts, given
    if given.is_floating_point() and not targets.is_floating_point():
        if given.dim() < 3 or not (given.sum(-1) == 1).all():
            return None
        given = given.argmax(-1)  # it was one-hot
    some = targets[counts][:FEWEST_MATCHES].to(given.dtype)
    if (
        given.is_floating_point() != targets.is_floating_point()
        or sum(bool((given == each).any()) for each in some) < 2
    ):
        return None
    found = []
    for axes, places in _layouts(given.shape, targets.numel()):
        table, wanted, counted = given.permute(axes), targets.flatten()[places], counts.flatten()[places]
        for shift in {*range(min(MOST_OFFSET, len(table) // 2 + 1)), len(table) - len(places)}:
            count = min(len(places), len(table) - shift)
            equal = (table[shift : shift + count] == wanted[:count]) & counted[:count]
            if equal.dim() > 2:  # the targets may be one of the input's channels
                equal = equal[..., equal.sum((0, 1)).argmax(), None] if equal.shape[2] > wanted.shape[2] else equal
                equal = equal[:, equal.sum((0, 2)).argmax(), None] if equal.shape[1] > wanted.shape[1] else equal
            if equal.shape != wanted[:count].shape:
                continue
            hits, total = int(equal.sum()), int(counted[:count].sum())
            # An end token may be a target and no input, once in each sample.
            is_close = hits == total or (shift and total - hits <= min(equal.shape[1], total / 4))
            varies = (wanted[1:count] != wanted[: count - 1])[equal[1:]].sum() > hits / 8
            if hits >= FEWEST_MATCHES and is_close and varies:
                start = _first_output(behind(comparison.prediction.id, step.calls), len(table), len(places))
                offset = None if start is None else shift - start
                found += [Match(comparison, call, source, original, axes, places, equal, hits == total, shift, offset)]
    # Where the outputs' positions are unknown, only targets that go on past the input show that it is a prediction.
    found = [
        each
        for each in found
        if (each.shift + len(each.places) > each.length if each.offset is None else each.offset >= 0)
    ]
    return min(found, key=lambda each: (not each.is_exact, each.shift), default=None)


def _layouts(shape: torch.Size, count: int) -> Iterator[tuple[tuple[int, ...], Tensor]]:
    """Each way in which so many targets can lie along an input, whose axes may have been reordered or flattened."""
    axes = range(len(shape))
    for time in axes:
        others = [each for each in axes if each != time]
        for order, single in itertools.product(itertools.permutations(axes), [None, *others[: 2 * (len(shape) > 2)]]):
            sizes = [1 if each in (time, single) else shape[each] for each in order]
            length, rest = divmod(count, torch.Size(sizes).numel())
            if not rest and 1 < length <= shape[time]:
                sizes[order.index(time)] = length
                wanted = (time, *sorted(others, key=lambda each: each == single))
                yield wanted, torch.arange(count).view(sizes).permute([order.index(each) for each in wanted])


def _first_output(calls: list[Call], length: int, outputs: int) -> int | None:
    """Its position, where there are fewer outputs than inputs."""
    for call in calls[::-1] if outputs < length else ():
        if call.op.name == "__getitem__" and length in call.reads[0].shape and outputs in call.op.shape:
            parts = call.args[1] if type(call.args[1]) is tuple else call.args[1:]
            spans = (range(length)[each] for each in parts if type(each) is slice)
            return next((each.start for each in spans if len(each) == outputs), None)
    return 0 if outputs == length else None


def padding(step: Step) -> tuple[Call, Op, Tensor, Tensor, int] | None:
    """The first ids in which one value stands only at the ends of rows: with where it stands, and their time axis."""
    for call, source, ids in _sequences(step):
        if ids.dim() > 2 or not is_a(call.op.name, "picks") or ids.is_floating_point() or len(ids.unique()) < 4:
            continue
        for time, is_left in itertools.product((1, 0), (False, True)):
            rows = ids.movedim(time, 1).flip([1] if is_left else [])
            pad = int(rows[:, -1].mode().values)
            lengths = (rows != pad).sum(1)
            is_padded = ((rows == pad) == (torch.arange(rows.shape[1]) >= lengths[:, None])).all()
            # Rows that all end alike may end in slots for an answer.
            shortest, longest = min(lengths.tolist()), max(lengths.tolist())
            is_meant = shortest < longest or pad in (0, call.kwargs.get("padding_idx"))
            if is_padded and is_meant and 0 < shortest < rows.shape[1] - 1:
                return call, source, ids, ids == pad, time
    return None
