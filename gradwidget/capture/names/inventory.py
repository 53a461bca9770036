"""The leaves, modules and optimizers that a cell touched. It holds none of them alive."""

import itertools
import sys
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from types import FunctionType
from typing import Any

import torch
from torch import Tensor, nn

from gradwidget.capture import internals
from gradwidget.capture.attributes import attributes
from gradwidget.capture.names.libraries import TORCH, is_library
from gradwidget.capture.tensors.storages import Storage, Storages
from gradwidget.collector import collector_paused
from gradwidget.data.trace import Leaf, Module, Optimizer, Place

GENERATIONS = 64  # a line that makes a new leaf at every step gets this many records, and then reuses them


class _Handle:
    __slots__ = ("address", "key", "storage", "stretch")

    def __init__(self, key: int, storage: Storage, address: int, stretch: int) -> None:
        self.key, self.storage, self.address, self.stretch = key, storage, address, stretch


class Inventory:
    def __init__(self, tick: Callable[[], int], storages: Storages) -> None:
        self._tick, self._storages = tick, storages
        self.used: set[int] = set()
        self.called: set[int] = set()
        self.leaves: dict[int, Leaf] = {}
        self.modules: dict[int, Module] = {}
        self.optimizers: dict[int, Optimizer] = {}
        self.mentioned: set[int] = set()  # modules that something outside the log refers to
        self._dead_since: dict[int, int] = {}
        self.stretch = 0  # goes up whenever operations went unseen
        self._handles: dict[int, _Handle] = {}
        self._generations: dict[tuple[Any, ...], deque[_Handle]] = {}
        self._keys: dict[int, int] = {}  # id of a module or an optimizer -> its key
        self._refs: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, tuple[object, list[int]]] = {}  # optimizer -> (which tensors, their leaves)
        self.constructions: dict[int, tuple[object, Place]] = {}  # by the id of a living module
        self._sharding: set[int] = set()  # modules under FSDP2

    def begin_cell(self, used: set[int], called: set[int], libraries: tuple[str, ...]) -> None:
        """From now on, note in these which leaves are used and which modules are called."""
        self.used, self.called = used, called
        self.is_library = cache(partial(is_library, folders=libraries))
        self._held.clear()

    def known_leaf(self, tensor: Tensor) -> int | None:
        handle = self._handles.get(id(tensor))
        if handle is None:
            return None
        storage = self._storages.of(tensor)
        if storage is not handle.storage or not storage.key:
            # Its memory was swapped by `.data =` or `.to()`, or else another tensor has taken over the id.
            leaf = self.leaves[handle.key]
            unseen = handle.stretch != self.stretch or not storage.key
            alike = unseen and handle.address == internals.address(tensor) and _shape(tensor) == leaf.shape
            if not (self._slot(leaf) is tensor if leaf.registered else alike):
                return None
            handle.storage = storage
            _describe(leaf, tensor)
        handle.stretch = self.stretch
        return handle.key

    def leaf(self, tensor: Tensor, made: Place | None = None) -> int:
        key = self.known_leaf(tensor)
        if key is None:
            key = self._gathered_leaf(tensor)
        if key is None:
            key = self._new_leaf(tensor, made)
        self.leaves[key].trainable = tensor.requires_grad
        return key

    def rebind(self, key: int, tensor: Tensor) -> None:
        storage = self._storages.of(tensor)
        self._handles[id(tensor)] = _Handle(key, storage, internals.address(tensor), self.stretch)
        self.leaves[key].storage = storage.key
        _describe(self.leaves[key], tensor)

    def note_freed(self) -> None:
        living = {handle.key for handle in self._handles.values() if handle.storage.ref() is not None}
        for key, leaf in self.leaves.items():
            leaf.gone = key not in living and self._slot(leaf) is None

    def drop_stand_ins(self, reached: frozenset[int]) -> None:
        """A loader builds parameters, often on the meta device, and throws them away. That is no use of them."""
        wanted = reached.union(*(each.held for each in self.optimizers.values()))
        strays = (key for key, leaf in self.leaves.items() if leaf.is_parameter and not (leaf.module or leaf.name))
        self.used.difference_update(key for key in strays if key not in wanted)

    def forget_dead(self, moment: int) -> None:
        """The log before this moment is gone, and with it every mention of what had been freed by then."""
        now, known = self._tick(), self._dead_since
        dead = [key for key, leaf in self.leaves.items() if leaf.gone]
        dead += [key for key, reference in self._refs.items() if reference() is None]
        self._dead_since = {key: known.get(key, now) for key in dead}
        if not (old := {key for key, since in self._dead_since.items() if since < moment} - self.mentioned):
            return
        optimizers = [each for key, each in self.optimizers.items() if key not in old]
        old.difference_update(*(each.held for each in optimizers))
        leaves = [each for key, each in self.leaves.items() if key not in old]
        places = {each.made for each in optimizers} | {place for each in leaves for place in (each.made, each.frozen)}
        needed = [each.module for each in leaves] + [key for place in places if place for key, _ in place.calls]
        needed += self.modules.keys() - old
        for key in needed:  # grows as it goes
            if key is not None:
                old.discard(key)
                needed += {self.modules[key].parent} & old
        tables: tuple[dict[int, Any], ...] = (self.leaves, self.modules, self.optimizers, self._refs)
        for table, key in itertools.product(tables, old):
            table.pop(key, None)
        self._sharding -= old
        self._keys = {identity: key for identity, key in self._keys.items() if key not in old}
        self._handles = {identity: each for identity, each in self._handles.items() if each.key not in old}
        remaining = {kind: [one for one in each if one.key not in old] for kind, each in self._generations.items()}
        self._generations = {kind: deque(each, GENERATIONS) for kind, each in remaining.items() if each}

    def gradient_holders(self, leaves: dict[int, Tensor]) -> dict[int, Tensor]:
        """The tensors whose `.grad` counts: under FSDP2 not those in the graph."""
        if not self._sharding:
            return leaves
        parts = {id(whole): part for whole, part in self._gathered()}
        return {key: parts.get(id(tensor), tensor) for key, tensor in leaves.items()}

    def knows(self, owner: nn.Module | torch.optim.Optimizer) -> bool:
        reference = self._refs.get(self._keys.get(id(owner), 0))
        return reference is not None and reference() is owner

    def known_module(self, module: nn.Module) -> int | None:
        key = self._keys.get(id(module))
        return key if key in self.modules and self._refs[key]() is module else None

    def module(self, module: nn.Module) -> int:
        key = self._keys.get(id(module))
        if key in self.modules and self._refs[key]() is module:
            return key
        kind = type(module)
        disposable = not internals.own_parameters(module) and not internals.own_children(module)
        # `nn.ReLU()(x)` makes a module at every step; one record serves them all.
        if not (disposable and key in self.modules and self.modules[key].kind == kind.__name__):
            key = self._tick()
            home = attributes(sys.modules.get(kind.__module__)).get("__file__") or ""
            self.modules[key] = Module(kind.__name__, key, self.is_library(home) and not home.startswith(TORCH))
            self.modules[key].made = self.constructions.get(id(module), (None, None))[1]
            successor = attributes(sys.modules.get(kind.__module__)).get(kind.__qualname__, kind)
            self.modules[key].is_outdated = successor is not kind and _is_edit_of(successor, kind)
        assert key is not None
        self._keys[id(module)], self._refs[key] = key, weakref.ref(module)
        if hasattr(kind, "_get_fsdp_state"):
            self._sharding.add(key)
        return key

    def note_calls(self, called: list[nn.Module]) -> None:
        """These modules are being called, innermost first."""
        for module in reversed(called):
            if (key := self.module(module)) not in self.called:
                self.called.add(key)
                if self.modules[key].parent is None:
                    self._adopt_family(module)

    def adopt(self, tensor: Tensor, owner: nn.Module, attribute: str, registered: bool) -> int:
        key = self.leaf(tensor)
        leaf = self.leaves[key]
        if leaf.module is None or (registered and not leaf.registered):
            leaf.module, leaf.attribute, leaf.registered = self.module(owner), attribute, registered
        return key

    def optimizer(self, optimizer: torch.optim.Optimizer) -> int:
        key = self._keys.get(id(optimizer))
        if key not in self.optimizers or self._refs[key]() is not optimizer:
            key = self._keys[id(optimizer)] = self._tick()
            self._refs[key] = weakref.ref(optimizer)
            self.optimizers[key] = Optimizer(type(optimizer).__name__)
        assert key is not None
        return key

    def held_by(self, optimizer: torch.optim.Optimizer) -> dict[int, Tensor]:
        tensors, key = parameters_of(optimizer), self.optimizer(optimizer)
        return dict(zip(self.note_held(key, tensors), tensors, strict=True))

    def note_held(self, optimizer: int, tensors: list[Tensor]) -> list[int]:
        """The leaves for an optimizer's tensors."""
        seen = (self.stretch, *map(id, tensors))
        known, leaves = self._held.get(optimizer, (None, []))
        if known != seen:
            with collector_paused():
                self._held[optimizer] = seen, (leaves := [*map(self.leaf, tensors)])
            if self.optimizers[optimizer].held != (held := frozenset(leaves)):
                self.optimizers[optimizer].held = held
        return leaves

    def living_leaves(self) -> dict[int, Tensor]:
        """The leaves that a living module or optimizer still leads to."""
        found = {key: slot for key, leaf in self.leaves.items() if (slot := self._slot(leaf)) is not None}
        living = {key: tensor for key, tensor in found.items() if self.known_leaf(tensor) == key}
        for key in list(self.optimizers):
            if (optimizer := self._refs[key]()) is not None:
                living |= self.held_by(optimizer)
        return living

    def outer_modules(self, depth: int) -> list[nn.Module]:
        """The living models that were called, and their parts down to this depth."""
        level = [
            self._refs[key]() for key in sorted(self.called) if key in self._refs and self.modules[key].parent is None
        ]
        found: list[nn.Module] = []
        for _ in range(depth + 1):
            found += (living := [each for each in level if each is not None][:GENERATIONS])
            level = [child for each in living for _, child in internals.own_children(each)]
        return found

    @collector_paused()
    def _adopt_family(self, root: nn.Module) -> None:
        waiting = [root]
        while waiting:
            module = waiting.pop()
            key = self.module(module)
            for name, parameter in internals.own_parameters(module):
                if isinstance(parameter, nn.Parameter):  # not a stand-in from `functional_call`
                    self.adopt(parameter, module, name, True)
            children = []
            for name, child in internals.own_children(module):
                record = self.modules[self.module(child)]
                if record.parent is None and child is not root:
                    record.parent, record.attribute = key, name
                    children.append(child)
            waiting += children[::-1]  # so that a shared weight gets the name that `named_parameters()` gives it

    def _slot(self, leaf: Leaf) -> Tensor | None:
        owner = self._refs[leaf.module]() if leaf.registered and leaf.module is not None else None
        return None if owner is None else internals.own_parameter(owner, leaf.attribute)

    def _gathered(self) -> Iterator[tuple[Tensor, Tensor]]:
        for key in self._sharding:
            if (module := self._refs[key]()) is not None:
                yield from internals.gathered_parameters(module)

    def _gathered_leaf(self, tensor: Tensor) -> int | None:
        for whole, part in list(self._gathered()):
            if whole is tensor:
                key = self.leaf(part)
                self._handles[id(whole)] = _Handle(key, self._storages.of(whole), internals.address(whole), 0)
                return key
        return None

    def _new_leaf(self, tensor: Tensor, made: Place | None) -> int:
        key = born = self._tick()
        earlier = self._generations.setdefault((made, _shape(tensor)), deque(maxlen=GENERATIONS))
        if len(earlier) == GENERATIONS and earlier[0].storage.ref() is None:
            key = earlier[0].key
        trainable = tensor.requires_grad
        self.leaves[key] = Leaf((), "", "", isinstance(tensor, nn.Parameter), trainable, born, made, not trainable)
        self.rebind(key, tensor)
        earlier.append(self._handles[id(tensor)])
        return key


def parameters_of(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    tensors = []
    for group in getattr(optimizer, "param_groups", ()):
        tensors += group["params"]
    return tensors


def _is_edit_of(new: object, old: type) -> bool:
    """Running a class's cell again, unchanged, makes a new class too."""

    def code_of(kind: Any) -> list[object]:
        methods = (each.__code__ for each in vars(kind).values() if type(each) is FunctionType)
        return [
            (each.co_code, each.co_names, [one for one in each.co_consts if not hasattr(one, "co_code")])
            for each in methods
        ]

    return type(new) is type and new.__qualname__ == old.__qualname__ and code_of(new) != code_of(old)


def _shape(tensor: Tensor) -> tuple[int, ...]:
    return () if torch.nn.parameter.is_lazy(tensor) or tensor.is_nested else tuple(tensor.shape)


@cache
def _label(dtype_or_device: Hashable) -> str:
    return str(dtype_or_device).removeprefix("torch.")


def _describe(leaf: Leaf, tensor: Tensor) -> None:
    leaf.shape, leaf.dtype, leaf.device = _shape(tensor), _label(tensor.dtype), _label(tensor.device)
    leaf.sharded |= internals.shard(tensor) is not None
