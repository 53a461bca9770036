"""Bounded copies of a batch's tensors, and the statistics that are taken from them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gradwidget.capture.tensors import measure
from gradwidget.data.batches import BUCKETS, Fit, Labels, Spread, Tokens

Array = np.ndarray[Any, Any]
MOST_ROWS, COLUMNS = 4096, 128
MOST_TOKENS = 1 << 17
_FEWEST_ROWS = 8
_FEWEST_BITS = 40  # in a row, for a repeat to be no accident
_QUANTILES = np.linspace(0, 1, BUCKETS)


def is_dense(tensor: object) -> bool:
    if not issubclass(kind := type(tensor), Tensor) or kind.__torch_dispatch__ is not Tensor.__torch_dispatch__:
        return False
    assert isinstance(tensor, Tensor)
    is_plain = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_complex() or tensor.is_quantized)
    return is_plain and measure.is_readable(tensor.device) and tensor.numel() > 0


def copy(tensor: Tensor) -> Array:
    """NumPy must never share the user's memory, which could then no longer be resized."""
    dtype = torch.float32 if tensor.is_floating_point() else torch.int64
    return tensor.detach().to("cpu", dtype, copy=True).numpy()


def table(tensor: Tensor, most_rows: int = MOST_ROWS) -> Array:
    """One row for each sample, with evenly spread entries of it."""
    tensor = tensor.detach()[:most_rows] if tensor.dim() > 1 else tensor.detach().reshape(-1, 1)[:most_rows]
    while (size := math.prod(tensor.shape[1:])) > COLUMNS:
        axis = max(range(1, tensor.dim()), key=tensor.size)
        stride = min(tensor.size(axis), math.ceil(size / COLUMNS), 1 + math.isqrt(tensor.size(axis)))
        tensor = tensor[(slice(None),) * axis + (slice(None, None, stride),)]
    return copy(tensor).reshape(len(tensor), -1)


def spread(rows: Array) -> Spread | None:
    entries = np.sort(rows[:: 1 + rows.size // measure.SAMPLE], axis=None).astype(np.float64)
    mean = entries.sum() / len(entries)
    quantiles = entries[(_QUANTILES * (len(entries) - 1)).astype(int)]
    std = math.sqrt(max(entries @ entries / len(entries) - mean * mean, 0)) if math.isfinite(mean) else math.nan
    return Spread(float(mean), std, tuple(quantiles.tolist())) if math.isfinite(std) else None


def is_varied(rows: Array) -> bool:
    """A row carries about as many bits as it has entries that differ from the next row's."""
    some = rows[:32]
    if some.dtype.kind == "f" and len(np.unique(some)) > 0.9 * some.size > 4:
        return bool(some.shape[1] > 1)
    differing = (some[1:] != some[:-1]).sum(1).mean() if len(some) > 1 else np.count_nonzero(some)
    return bool(differing * math.log2(min(len(np.unique(some)), 16)) >= _FEWEST_BITS)


def labels(targets: Array) -> Labels | None:
    if len(targets) < 2 or (targets.dtype.kind == "f" and not ((targets == 0) | (targets == 1)).all()):
        return None
    classes, counts = np.unique(targets, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:32]
    alike = np.count_nonzero(targets[1:] == targets[:-1]) / (len(targets) - 1)
    return Labels(
        tuple(zip(map(int, classes[top]), counts[top].tolist(), strict=True)), alike, int(targets[0]), int(targets[-1])
    )


def fit(name: str, prediction: Tensor, target: Tensor) -> tuple[Fit | None, float | None]:
    """With the loss of the best constant answer."""
    if prediction.shape != target.shape or not target.dim() or len(target) < _FEWEST_ROWS:
        return None, None
    given, wanted = table(prediction, 64).astype(np.float64), table(target, 64).astype(np.float64)
    given = 1 / (1 + np.exp(-given)) if name.endswith("with_logits") else given
    given, wanted = given - given.mean(0), wanted - wanted.mean(0)
    own, theirs = float((given * given).mean()), float((wanted * wanted).mean())
    guess = {"mse_loss": theirs, "l1_loss": float(np.abs(wanted).mean())}.get(name)
    guess = math.log(2) if name.startswith("binary") else guess
    if not (theirs > 0 and math.isfinite(own + theirs)):
        return None, guess
    return Fit(math.sqrt(own / theirs), float((given * wanted).mean()) / (math.sqrt(own * theirs) or 1)), guess


def padding_of(ids: Array) -> Array:
    """Where rows end in a run of one id. In a batch with no such run, nothing is padding."""
    ends = ids[:, -1]
    runs = ends[ends == ids[:, -2]] if ids.shape[1] > 1 else ends[:0]
    if not len(runs):
        return np.zeros(ids.shape, bool)
    return np.logical_and.accumulate(ids[:, ::-1] == np.sort(runs)[len(runs) // 2], axis=1)[:, ::-1]


def tokens(ids: Array, mask: Array | None, targets: Array, ignored: int) -> Tokens:
    counted = int(np.count_nonzero(targets != ignored))
    rows, width = ids.shape
    if width < 4 or targets.size not in (rows * width, rows * (width - 1)) or targets.shape[0] == width != rows:
        return Tokens(targets.size, counted)
    targets = targets.reshape(rows, -1)
    counts, padding = targets != ignored, padding_of(ids) if mask is None else mask == 0

    def ahead(values: Array, by: int) -> tuple[Array, slice]:
        part = values[:, by : by + targets.shape[1]]
        return part, slice(part.shape[1])

    def share(by: int) -> float:
        later, own = ahead(ids, by)
        compared = counts[:, own] & ~ahead(padding, by)[0]
        return int(((later == targets[:, own]) & compared).sum()) / max(int(compared.sum()), 1)

    offsets = tuple(map(share, range(4)))
    # A target that follows the last real token may be the end token, which is there to be learned.
    padded = padding[:, : targets.shape[1]]
    last = ids[np.arange(rows), width - 1 - np.argmax(~padding[:, ::-1], axis=1)]
    end = last[0] if mask is not None else ids[0, -1]
    # Without a mask, a row that is not padded at all shows that the id is more than padding.
    is_an_end = (last == end).all() if mask is not None else (ids[:, -1] == end).all() and (ids[:, -2] != end).any()
    is_unlearned = bool(is_an_end and rows > 1 and offsets[1] > 0.99 and not (targets[counts] == end).any())
    is_unlearned = (
        is_unlearned and targets.shape[1] >= width - 1 and bool(counts[:, : width - 2][ahead(ids, 2)[0] == end].any())
    )
    row = int(np.argmax(padded.sum(1)))
    strip = "".join(np.array(list("acpC"))[2 * padded[row] + counts[row]][:: 1 + width // 128])
    return Tokens(targets.size, counted, offsets, mask is not None, int((counts & padded).sum()), is_unlearned, strip)


def norm_gap(batch: Tensor, mean: Tensor, variance: Tensor) -> float:
    """In standard deviations: how differently the running statistics and the batch's own normalise it."""
    stride = 1 + len(mean) // 16
    channels = batch.detach()[:, ::stride].movedim(1, 0)
    while channels[0].numel() > 1024:
        axis = max(range(1, channels.dim()), key=lambda at: channels.size(at) * (at > 1 or channels.dim() == 2) or 1)
        channels = channels[(slice(None),) * (axis if channels.size(axis) > 1 else 1) + (slice(None, None, 3),)]
    values, (centre, square) = (
        copy(channels).reshape(len(channels), -1),
        map(copy, (mean[::stride], variance[::stride])),
    )
    own, running = np.sqrt(values.var(1) + 1e-5), np.sqrt(square + 1e-5)
    return float(np.median(np.hypot((values.mean(1) - centre) / running, own / running - 1)))
