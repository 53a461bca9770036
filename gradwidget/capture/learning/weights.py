"""A few entries of the weights and their gradients, always the same ones, which show how far updates move them."""

import math
from array import array
from collections.abc import Sequence

from torch import Tensor

from gradwidget.capture.tensors import measure
from gradwidget.data.trace import WeightSample

MOST_LEAVES, ENTRIES = 64, 64


def sample(tensors: dict[int, Tensor], into: dict[int, WeightSample], known: set[int]) -> None:
    """`known` holds the leaves that have been sampled before, which go first; it gains the new ones."""
    keys = sorted(tensors.keys() & known)
    if len(keys) < MOST_LEAVES // 2:
        others = sorted(tensors.keys() - known)
        keys += others[:: math.ceil(len(others) / (MOST_LEAVES - len(keys))) or 1]
    for key in keys[: 2 * MOST_LEAVES]:
        tensor = tensors[key]
        weight = measure.plain(tensor) if tensor.is_leaf else None
        if weight is None or not weight.numel():
            continue
        gradient = None if tensor.grad is None or tensor.grad.is_sparse else measure.plain(tensor.grad)
        is_alike = gradient is not None and (gradient.shape, gradient.stride()) == (weight.shape, weight.stride())
        into[key] = WeightSample(_entries(weight), _entries(gradient) if gradient is not None and is_alike else ())
        known.add(key)


def _entries(tensor: Tensor) -> Sequence[float]:
    if not tensor.is_contiguous():
        return array("d", measure.spread(tensor, ENTRIES).flatten().tolist())
    stride = math.ceil(tensor.numel() / ENTRIES) | 1  # an even one might stay in one column
    return array("d", tensor.view(-1)[::stride].tolist())
