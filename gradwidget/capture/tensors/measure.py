"""Numbers about tensors, read in the same way on every device.

Only what all devices have is used: no float64, no `histc`, and no maximum where a NaN must come through. A temporary
is never larger than one part of a tensor.
"""

from __future__ import annotations

import ctypes
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from gradwidget.capture import internals
from gradwidget.data import interruptions
from gradwidget.data.trace import LOWEST_DECADE

SAMPLE = 4096  # entries of a tensor that a statistic, a histogram or an update ratio looks at
DECADES = 24
PART = 1 << 19  # entries that are worked on at once
_MOST_AT_ONCE = 1024  # tensors; each needs a kilobyte while its norm is taken
_FEWEST_STACKED = 64  # small tensors of one shape; with fewer, copying them saves too little
_HALVES = (torch.float16, torch.bfloat16)
# Most tensors are of one form, which one call can tell; asking `plain` about each would cost more than measuring it.
_FORM = attrgetter("dtype", "layout", "is_nested", "requires_grad")
_USUAL = (torch.float32, torch.strided, False, False)
_DEVICE = attrgetter("device")
DEFERRING = ("xla", "lazy")  # devices on which each read would compile a graph of its own
_MEMORY: Any = (ctypes.c_char * sys.maxsize).from_address(0)  # a slice of it is the bytes at those addresses
_TOP_BYTE = 3 if sys.byteorder == "little" else 0  # of a float32; it is 0x7F or 0xFF in NaN and infinity


@cache
def is_readable(device: torch.device) -> bool:
    return device.type not in ("meta", *DEFERRING)


def plain(tensor: Tensor) -> Tensor | None:
    """The tensor's entries as a dense, real tensor outside the graph; None where it has no values to read."""
    if type(tensor) is not Tensor:
        if (local := internals.shard(tensor)) is not None:
            tensor = local
        elif torch.nn.parameter.is_lazy(tensor) or type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            return None
    if not is_readable(tensor.device):
        return None
    if tensor.requires_grad:
        tensor = tensor.data  # as `detach()`, without the trip through the dispatcher
    if _FORM(tensor) == _USUAL:
        return tensor
    if tensor.layout is not torch.strided or tensor.is_nested:
        if tensor.is_mkldnn:
            return None
        tensor = (tensor.coalesce() if tensor.is_sparse else tensor).values()
    if tensor.is_complex():
        return torch.view_as_real(tensor.resolve_conj())
    return tensor if tensor.is_floating_point() and tensor.element_size() > 1 else None


def spread(tensor: Tensor, most: int, keep_last: bool = False) -> Tensor:
    """A view of evenly spread entries."""
    while tensor.numel() > most:
        longest = max(range(tensor.dim() - keep_last), key=tensor.size)
        stride = min(tensor.size(longest), math.ceil(tensor.numel() / most))
        tensor = tensor[(slice(None),) * longest + (slice(None, None, stride),)]
    return tensor


def sample(tensor: Tensor, most: int = SAMPLE) -> Tensor:
    """A copy of evenly spread entries, in a dtype that can hold their sums."""
    return spread(tensor, most).to(_wide(tensor), copy=True).flatten()


def number(tensor: object) -> float | None:
    """The value of a tensor, if it is one real number."""
    dense = plain(tensor) if isinstance(tensor, Tensor) and tensor.numel() == 1 else None
    return float(dense.item()) if dense is not None and dense.numel() == 1 else None


def summary(tensor: Tensor) -> list[float]:
    """The fields of `Statistics`, from a sample."""
    entries = sample(tensor).detach().cpu()  # it may carry a tangent, which `aminmax` refuses in some versions
    return [*map(float, (*entries.aminmax(), entries.mean())), float(entries.norm()) / math.sqrt(len(entries))]


def distinct(tensor: Tensor) -> Tensor:
    """A view without the repetitions that `expand` makes."""
    if 0 not in (strides := tensor.stride()):
        return tensor
    return tensor[tuple(slice(None if stride else 1) for stride in strides)]


def parts(tensor: Tensor, corner: tuple[int, ...] = ()) -> Iterator[tuple[Tensor, tuple[int, ...]]]:
    """Views of bounded size, in the order of the entries, each with the index of its first entry."""
    corner = corner or (0,) * tensor.dim()
    if tensor.numel() <= PART:
        yield tensor, corner
        return
    axis = next(axis for axis, size in enumerate(tensor.shape) if size > 1)
    length = max(PART * tensor.size(axis) // tensor.numel(), 1)
    for at, part in enumerate(tensor.split(length, axis)):
        yield from parts(part, (*corner[:axis], at * length, *corner[axis + 1 :]))


def is_surely_finite(tensor: Tensor) -> bool:
    """A look at the bytes of a small storage, at a fraction of the cost of a call of torch. False proves nothing."""
    if type(tensor) is not Tensor or tensor.dtype is not torch.float32 or not tensor.is_cpu:
        return False
    try:
        memory = tensor.untyped_storage()
        size = memory.nbytes()
        start = memory.data_ptr() if size <= 4 * SAMPLE else 0
    except RuntimeError as error:  # it has no memory of its own
        interruptions.pass_on(error)
        return False
    return start > 0 and 0x7F not in (tops := _MEMORY[start + _TOP_BYTE : start + size : 4]) and 0xFF not in tops


def first_non_finite(tensor: Tensor) -> tuple[float, tuple[int, ...]] | None:
    """The first NaN, else the first infinity, and its index."""
    tensor = distinct(tensor)
    if math.isfinite(total := tensor.sum().item()):
        return None
    for test in (torch.isnan, torch.isinf) if math.isnan(total) else (torch.isinf,):
        for part, corner in parts(tensor):
            if (found := test(part)).any():
                within = np.unravel_index(int(found.flatten().to(torch.uint8).argmax()), part.shape)
                index = tuple(int(start + at) for start, at in zip(corner, within, strict=True))
                return tensor[index].item(), index
    return None


def count_nonzero(tensor: Tensor) -> int:
    """In parts, because on CUDA this takes nine bytes for each entry."""
    if tensor.numel() <= PART:
        return int(torch.count_nonzero(tensor))
    return int(torch.stack([torch.count_nonzero(part) for part, _ in parts(tensor)]).sum())


def entries_at(index: tuple[int, ...], shape: torch.Size, operands: Sequence[Tensor]) -> tuple[float, ...]:
    """Each operand's entry at a position of an element-wise result."""
    values = []
    for operand in operands:
        dense = plain(operand)
        if dense is not None and dense.dim() <= len(shape):
            sizes = zip(reversed(dense.shape), reversed(shape), strict=False)
            if all(size in (1, wanted) for size, wanted in sizes):
                values.append(dense.expand(shape)[index].item())
    return tuple(values[:2])


def decades(gradient: Tensor) -> tuple[int, ...]:
    sizes = np.abs(sample(gradient).cpu().numpy())
    powers = np.log10(sizes[np.isfinite(sizes) & (sizes != 0)]) - LOWEST_DECADE
    return tuple(np.bincount(np.minimum(np.maximum(powers, 0), DECADES - 1).astype(int), minlength=DECADES).tolist())


def rows_differ(matrix: Tensor) -> float:
    """How far the rows are apart, relative to their size. Adding up in another order leaves about 1e-7."""
    low, high = matrix.amin(0).float(), matrix.amax(0).float()
    return float((high - low).max()) / max(float(torch.maximum(high, -low).max()), 1e-30)


def norms(tensors: dict[int, Tensor]) -> dict[int, float]:
    """L2 norms by key. One that is not finite means that an entry is not."""
    found: dict[int, float] = {}
    if len(tensors) > _MOST_AT_ONCE:
        items = iter(tensors.items())
        while some := dict(itertools.islice(items, _MOST_AT_ONCE)):
            found |= norms(some)
        return found
    for group in _groups(tensors, found):
        rough = _rough_norms([*group.values()]) if len(group) < _FEWEST_STACKED else _stacked_norms(group)
        for key, norm in zip(group, rough, strict=True):
            found[key] = norm if 1e-15 < norm < math.inf or math.isnan(norm) else _careful_norm(group[key])
    return found


def weight_norms(tensors: dict[int, Tensor]) -> dict[int, float]:
    """Of a large table with a sparse gradient or none, the run may have read only a few rows."""
    large = {key: each for key, each in tensors.items() if each.is_leaf and not is_lazy(each) and each.numel() > PART}
    tables = {key: plain(each) for key, each in large.items() if each.grad is None or each.grad.is_sparse}
    estimates = {key: _estimated_norm(each) for key, each in tables.items() if each is not None and each.numel()}
    return norms({key: each for key, each in tensors.items() if key not in tables}) | estimates


def _estimated_norm(tensor: Tensor) -> float:
    """From a sample."""
    entries = sample(tensor)
    return norms({0: entries})[0] * math.sqrt(tensor.numel() / len(entries))


def _groups(tensors: dict[int, Tensor], empty: dict[int, float]) -> Iterable[dict[int, Tensor]]:
    """The plain tensors by device and type. Those with no entries get their norm at once."""
    values = tensors.values()
    if {*map(type, values)} == {Tensor} and {*map(_FORM, values)} == {_USUAL} and all(map(Tensor.numel, values)):
        device, *others = {*map(_DEVICE, values)}
        if not others and is_readable(device):
            return [tensors]
    groups: dict[tuple[torch.device, torch.dtype], dict[int, Tensor]] = {}
    for key, tensor in tensors.items():
        if (dense := plain(tensor)) is not None:
            if dense.numel():
                groups.setdefault((dense.device, dense.dtype), {})[key] = dense
            else:
                empty[key] = 0.0
    return groups.values()


def _rough_norms(dense: list[Tensor]) -> Iterable[float]:
    rough = [*map(_half_norm, dense)] if dense[0].dtype in _HALVES else internals.norms(dense)
    # One transfer for all: each makes an accelerator's program wait.
    return torch.stack(rough).tolist() if len(rough) > 2 else map(Tensor.item, rough)


def _stacked_norms(group: dict[int, Tensor]) -> Iterable[float]:
    """A small tensor's norm costs less than the call that takes it, so those of one shape share a call."""
    by_shape: defaultdict[torch.Size, list[int]] = defaultdict(list)
    for key, tensor in group.items():
        by_shape[tensor.shape].append(key)
    found: dict[int, float] = {}
    for shape, keys in by_shape.items():
        if len(keys) >= _FEWEST_STACKED and len(keys) * shape.numel() <= PART:
            rows = torch.stack([group[key] for key in keys]).reshape(len(keys), -1)
            found.update(zip(keys, torch.linalg.vector_norm(rows, dim=1, dtype=_wide(rows)).tolist(), strict=True))
    if others := [key for key in group if key not in found]:
        found.update(zip(others, _rough_norms([group[key] for key in others]), strict=True))
    return map(found.__getitem__, group)


def _wide(tensor: Tensor) -> torch.dtype:
    return torch.float64 if tensor.dtype is torch.float64 else torch.float32


def _half_norm(tensor: Tensor) -> Tensor:
    """In single precision, for which the CPU makes a copy."""
    norm: Callable[..., Tensor] = torch.linalg.vector_norm
    once = distinct(tensor)
    each = [norm(part, dtype=torch.float32) for part, _ in parts(once)]
    return (each[0] if len(each) == 1 else norm(torch.stack(each))) * math.sqrt(tensor.numel() / once.numel())


def _careful_norm(tensor: Tensor) -> float:
    """Squares of finite entries can overflow or vanish; scale by the largest first."""
    once = distinct(tensor)
    peak = max(float(once.amax()), -float(once.amin()))
    if peak == 0 or not math.isfinite(peak):
        return abs(peak)
    wide, root = _wide(tensor), math.sqrt(peak)  # the reciprocal of the peak itself may overflow
    sizes = [float(torch.linalg.vector_norm(part.to(wide) / root / root)) for part, _ in parts(once)]
    return peak * math.hypot(*sizes) * math.sqrt(tensor.numel() / once.numel())
