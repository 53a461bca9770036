"""Telling tensors apart without holding them.

`id()` of a freed tensor is reused at once, and a weak reference to a tensor breaks `torch.utils.swap_tensors`.
A weak reference to its storage does no harm, so a tensor is known by its id together with its storage.
"""

import itertools
import weakref

import torch

from gradwidget.data import interruptions

FEWEST_SWEPT = 64  # entries that a table by `id()` gains before those of freed tensors are cleared out


class Storage(weakref.ref[object]):
    """One is made for nearly every operation, so it is the reference itself, and has no `__init__`."""

    ref = weakref.ref.__call__
    key = last_op = last_write = 0
    grad_of: int | None = None


_NOWHERE = Storage(object)  # it is never freed


class Storages:
    def __init__(self) -> None:
        self._known: dict[int, Storage] = {}
        self._keys = itertools.count(1)
        self._sweep_at = FEWEST_SWEPT

    def of(self, tensor: torch.Tensor) -> Storage:
        try:
            memory = tensor.untyped_storage()
        except (RuntimeError, ValueError) as error:  # sparse, batched and lazy tensors
            interruptions.pass_on(error)
            return _NOWHERE
        known = self._known.get(id(memory))
        if known is None or known() is not memory:
            if len(self._known) > self._sweep_at:
                self._sweep()
            known = self._known[id(memory)] = Storage(memory)
            known.key = next(self._keys)
        return known

    def is_borrowed(self, storage: Storage) -> bool:
        """Whether the memory belongs to someone else, as that of `torch.from_numpy` does."""
        memory = storage()
        return isinstance(memory, torch.UntypedStorage) and not memory.resizable()

    def _sweep(self) -> None:
        for key, each in self._known.copy().items():  # a backward in another thread may be adding to it
            if each() is None:
                self._known.pop(key, None)
        self._sweep_at = 2 * len(self._known) + FEWEST_SWEPT
