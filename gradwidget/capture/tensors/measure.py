"""Numbers about tensors. On an accelerator they stay there, and are fetched in batches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import torch
from torch import Tensor

from gradwidget.capture import internals
from gradwidget.data.trace import LOWEST_DECADE

BATCH = 4096  # results that may wait on a device before one transfer fetches them all
SAMPLE = 4096  # entries of a tensor that a statistic, a histogram or an update ratio looks at
DECADES = 24
_CHUNK = 1 << 20
_MOST_AT_ONCE = 1024  # tensors; each needs a kilobyte while its norm is taken
_HALVES = (torch.float16, torch.bfloat16)
# Most tensors are of one form, which one call can tell; asking `plain` about each would cost more than measuring it.
_FORM = attrgetter("dtype", "is_cpu", "layout", "is_nested", "requires_grad")
_USUAL = (torch.float32, True, torch.strided, False, False)

Receiver = Callable[[list[float]], object]


def is_at_hand(tensor: Tensor) -> bool:
    """Whether reading a value costs no wait."""
    return tensor.is_cpu


def plain(tensor: Tensor) -> Tensor | None:
    """The tensor's entries as a dense, real tensor outside the graph; None where it has no values to read."""
    if type(tensor) is not Tensor:
        if (local := internals.shard(tensor)) is not None:
            tensor = local
        elif torch.nn.parameter.is_lazy(tensor) or type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            return None
    if tensor.requires_grad:
        tensor = tensor.data  # as `detach()`, without the trip through the dispatcher
    if _FORM(tensor) == _USUAL:
        return tensor
    if tensor.layout is not torch.strided or tensor.is_nested:
        if tensor.is_mkldnn:
            return None
        tensor = (tensor.coalesce() if tensor.is_sparse else tensor).values()
    if tensor.is_meta:
        return None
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


def sample(tensor: Tensor) -> Tensor:
    """A copy of evenly spread entries, in a dtype that can hold their sums."""
    dtype = torch.float64 if tensor.dtype is torch.float64 else torch.float32
    return spread(tensor, SAMPLE).to(dtype, copy=True).flatten()


def summary(tensor: Tensor) -> Tensor:
    """The fields of `Statistics`, from a sample."""
    entries = sample(tensor)
    return torch.stack([*entries.aminmax(), entries.mean(), entries.norm() / math.sqrt(len(entries))])


def first_non_finite(tensor: Tensor) -> tuple[float, tuple[int, ...]] | None:
    """The first NaN, else the first infinity, and its index."""
    for test in (torch.isnan, torch.isinf):
        found = test(tensor)
        if found.any():
            index = tuple(map(int, torch.unravel_index(found.flatten().to(torch.uint8).argmax(), tensor.shape or (1,))))
            index = index[: tensor.dim()]
            return tensor[index].item(), index
    return None


def entries_at(index: tuple[int, ...], shape: torch.Size, operands: Sequence[Tensor]) -> tuple[float, ...]:
    """Each operand's entry at a position of an element-wise result."""
    values = []
    for operand in operands:
        dense = plain(operand)
        if dense is not None and dense.dim() <= len(shape) and is_at_hand(dense):
            sizes = zip(reversed(dense.shape), reversed(shape), strict=False)
            if all(size in (1, wanted) for size, wanted in sizes):
                values.append(dense.expand(shape)[index].item())
    return tuple(values[:2])


def decades(gradient: Tensor) -> Tensor:
    sizes = sample(gradient).abs().float()
    powers = sizes.log10().clamp(LOWEST_DECADE, LOWEST_DECADE + DECADES - 0.5)
    counted = torch.where((sizes > 0) & sizes.isfinite(), powers, LOWEST_DECADE - 1.0)
    return torch.histc(counted, DECADES, LOWEST_DECADE, LOWEST_DECADE + DECADES)


def rows_differ(matrix: Tensor) -> Tensor:
    """How far the rows are apart, relative to their size. Adding up in another order leaves about 1e-7."""
    low, high = matrix.amin(0).float(), matrix.amax(0).float()
    return (high - low).max() / torch.maximum(high, -low).max().clamp(min=1e-30)


class Meter:
    """Hands numbers to their receivers: at once on the CPU, else when a batch is full or the cell ends."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Tensor, Receiver]] = []
        self._followers: list[Callable[[], object]] = []

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def fetch(self, values: Tensor, receive: Receiver) -> None:
        if is_at_hand(values):
            receive(values.flatten().tolist())
            return
        self._waiting.append((values.flatten(), receive))
        if len(self._waiting) >= BATCH:
            self.flush()

    def fetch_number(self, tensor: Tensor, receive: Callable[[float], object]) -> None:
        """The value of a tensor, if it is one real number."""
        if tensor.numel() == 1 and (dense := plain(tensor)) is not None and dense.numel() == 1:
            self.fetch(dense.clone(), lambda values: receive(values[0]))

    def afterwards(self, action: Callable[[], object]) -> None:
        """Run `action` once everything asked for so far has arrived."""
        if self._waiting:
            self._followers.append(action)
        else:
            action()

    def flush(self) -> None:
        waiting, self._waiting, followers, self._followers = self._waiting, [], self._followers, []
        groups: dict[tuple[torch.device, torch.dtype], list[Tensor]] = {}
        for values, _ in waiting:
            groups.setdefault((values.device, values.dtype), []).append(values)
        fetched = {key: iter(torch.cat(group).tolist()) for key, group in groups.items()}
        for values, receive in waiting:
            numbers = fetched[values.device, values.dtype]
            receive([next(numbers) for _ in range(len(values))])
        for action in followers:
            action()

    def norms(self, tensors: dict[int, Tensor], into: dict[int, float]) -> None:
        """L2 norms by key. One that is not finite means that an entry is not."""
        if len(tensors) > _MOST_AT_ONCE:
            items = iter(tensors.items())
            while part := dict(itertools.islice(items, _MOST_AT_ONCE)):
                self.norms(part, into)
            return
        for group in _groups(tensors, into):
            dense_tensors = list(group.values())
            if dense_tensors[0].dtype in _HALVES:
                rough = [torch.linalg.vector_norm(each, dtype=torch.float32) for each in dense_tensors]
            else:
                rough = internals.norms(dense_tensors)
            if is_at_hand(dense_tensors[0]):
                for key, norm in zip(group, map(Tensor.item, rough), strict=True):
                    into[key] = norm if 1e-15 < norm < math.inf else _careful_norm(group[key])
            else:
                peaks = [torch.linalg.vector_norm(each, math.inf).to(rough[0].dtype) for each in dense_tensors]
                self.fetch(torch.stack([*rough, *peaks]), _norm_receiver(list(group), into))


def _groups(tensors: dict[int, Tensor], empty: dict[int, float]) -> Iterable[dict[int, Tensor]]:
    """The plain tensors by device and type. Those with no entries get their norm at once."""
    values = tensors.values()
    if {*map(type, values)} == {Tensor} and {*map(_FORM, values)} == {_USUAL} and all(map(Tensor.numel, values)):
        return [tensors]
    groups: dict[tuple[torch.device, torch.dtype], dict[int, Tensor]] = {}
    for key, tensor in tensors.items():
        if (dense := plain(tensor)) is not None:
            if dense.numel():
                groups.setdefault((dense.device, dense.dtype), {})[key] = dense
            else:
                empty[key] = 0.0
    return groups.values()


def _norm_receiver(keys: list[int], into: dict[int, float]) -> Receiver:
    def receive(values: list[float]) -> None:
        # Where the squares overflowed or underflowed, the largest entry is the best that is left.
        for key, norm, peak in zip(keys, values, values[len(keys) :], strict=False):
            into[key] = norm if 0 < norm < math.inf else peak

    return receive


def _careful_norm(tensor: Tensor) -> float:
    """Squares of finite entries can overflow or vanish; scale by the largest first."""
    peak = float(torch.linalg.vector_norm(tensor, math.inf).tolist())
    if peak == 0 or not math.isfinite(peak):
        return peak
    parts = [torch.linalg.vector_norm(part.double() / peak).tolist() for part in tensor.flatten().split(_CHUNK)]
    return peak * math.hypot(*parts)
