"""Gives the user's own names to what the inventory holds, and notes which variables keep graphs."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from gradwidget.capture import internals, sequence
from gradwidget.capture.attributes import attributes
from gradwidget.capture.names import namespace
from gradwidget.capture.names.inventory import Inventory, parameters_of
from gradwidget.capture.names.namespace import Found
from gradwidget.capture.tensors import graphs
from gradwidget.collector import collector_paused
from gradwidget.data import interruptions
from gradwidget.data.trace import GraphContainer, Variable

MOST_VARIABLES = 2000


class VariableNames:
    def __init__(self, inventory: Inventory, op_of: Callable[[Tensor], int | None]) -> None:
        self._inventory, self._op_of = inventory, op_of
        self.variables: dict[str, Variable] = {}
        self.containers: dict[str, GraphContainer] = {}

    @collector_paused()
    def take(self, scopes: Iterable[dict[str, Any]], everything: bool = False) -> dict[int, Tensor]:
        """Look through the scopes, outermost first, and return the known leaves that they lead to.

        Models that the cell did not use stay out, unless `everything` is asked for.
        """
        roots = [found for scope in scopes for found in namespace.variables(scope)]
        is_library = self._inventory.is_library
        top = list(namespace.walk(roots, is_library, into_modules=False))
        families = [list(namespace.walk([found], is_library, into_modules=True)) for found in top if _is_module(found)]
        families = [family for family in families if everything or any(map(self._is_used, family))]
        # A model that is called names its parts; else the older name wins, so not `layer.weight` after a loop.
        tops = {id(family[0].value) for family in families}
        families.sort(
            key=lambda family: -sum(id(each.value) in tops for each in family[1:]) * self._is_called(family[0].value)
        )
        families = [family for family in families if not _wraps_one_of(family, tops)]
        order = {found.path: rank for rank, found in reversed(list(enumerate(roots)))}
        loose = [found for found in top if not _is_module(found)]
        loose.sort(key=lambda found: order.get(re.split(r"[.\[]", found.path)[0], 0))

        named: set[int] = set()
        leaves: dict[int, Tensor] = {}
        contained: dict[tuple[str, int], dict[int, None]] = {}
        everyone = [found for family in families for found in family] + loose
        for rank, found in enumerate(everyone):
            try:
                if _is_tensor(found) and not internals.is_leaf(found.value):
                    self._note_graph(found, contained)
                elif id(found.value) not in named:
                    named.add(id(found.value))
                    if (key := self._name(found, everything)) is not None:
                        leaves[key], self._inventory.leaves[key].rank = found.value, rank
            except Exception as error:  # an odd bystander, such as a tensor that escaped from `vmap`, costs its name
                interruptions.pass_on(error)
        self._name_ties(everyone, leaves)
        for found in everyone:
            if issubclass(type(found.value), torch.optim.Optimizer):
                try:
                    self._name_optimizer(found)
                except Exception as error:
                    interruptions.pass_on(error)
        for (name, size), seqs in contained.items():
            if name not in self.containers or size >= self.containers[name].size:
                self.containers[name] = GraphContainer(name, size, tuple(seqs))
        return leaves

    def _name(self, found: Found, everything: bool) -> int | None:
        """Returns the leaf whose gradient is worth a look, if it is one."""
        if _is_module(found):
            self._name_module(found)
        elif _is_tensor(found):
            op = None if _wants_gradient(found.value) else self._op_of(found.value)
            key = self._name_leaf(found, everything)
            if not op:
                return key
            self._note_variable(found, -1, op)
        return None

    def _name_ties(self, everyone: list[Found], leaves: dict[int, Tensor]) -> None:
        """Gives a parameter that several modules hold its name in each of the others."""
        inventory, slots = self._inventory, dict[int, dict[tuple[int | None, str], str]]()
        keys = {id(tensor): key for key, tensor in leaves.items()}
        for found in everyone:
            if found.registered and found.owner is not None and id(found.value) in keys:
                slot = inventory.known_module(found.owner), found.path.rpartition(".")[2]
                slots.setdefault(keys[id(found.value)], {}).setdefault(slot, found.path)
        for key, paths in slots.items():
            leaf = inventory.leaves[key]
            leaf.other_names = tuple(path for slot, path in paths.items() if slot != (leaf.module, leaf.attribute))

    def _is_called(self, module: nn.Module) -> bool:
        return self._inventory.known_module(module) in self._inventory.called

    def _is_used(self, found: Found) -> bool:
        if _is_module(found):
            return self._is_called(found.value)
        return _is_tensor(found) and self._inventory.known_leaf(found.value) in self._inventory.used

    def _name_module(self, found: Found) -> None:
        inventory = self._inventory
        record = inventory.modules[inventory.module(found.value)]
        record.name = found.path
        if found.owner is not None:
            record.parent, record.registered = inventory.module(found.owner), found.registered
        else:
            record.parent = None

    def _name_leaf(self, found: Found, everything: bool) -> int | None:
        inventory, tensor = self._inventory, found.value
        key = inventory.known_leaf(tensor)
        wanted = _wants_gradient(tensor)
        if wanted and found.owner is not None:
            key = inventory.adopt(tensor, found.owner, found.path.rpartition(".")[2], found.registered)
        elif wanted and everything:
            key = inventory.leaf(tensor)
        if key is not None:
            leaf = inventory.leaves[key]
            if everything:
                inventory.used.add(key)
            if leaf.module is None or found.owner is not None:
                leaf.name = found.path
        return key

    def _name_optimizer(self, found: Found) -> None:
        inventory = self._inventory
        is_readable = "param_groups" in attributes(found.value) or inventory.knows(found.value)  # else it is a property
        if is_readable and any(inventory.known_leaf(tensor) is not None for tensor in parameters_of(found.value)):
            inventory.held_by(found.value)
            record = inventory.optimizers[inventory.optimizer(found.value)]
            if not record.name or record.name.startswith("self."):
                record.name = found.path

    def _note_graph(self, found: Found, contained: dict[tuple[str, int], dict[int, None]]) -> None:
        if (node := graphs.node_of(found.value)) is None:
            return
        seq = sequence.of(node)
        if found.container:
            contained.setdefault(found.container, {})[seq] = None
        self._note_variable(found, seq, self._op_of(found.value))

    def _note_variable(self, found: Found, seq: int, op: int | None) -> None:
        if found.path in self.variables or (len(self.variables) < MOST_VARIABLES and not _is_deep_item(found.path)):
            owner = None if found.owner is None else self._inventory.module(found.owner)
            self.variables[found.path] = Variable(found.path, seq, op, owner)


def _wants_gradient(tensor: Tensor) -> bool:
    return tensor.requires_grad or isinstance(tensor, nn.Parameter)


def _is_module(found: Found) -> bool:
    return issubclass(type(found.value), nn.Module)


def _is_tensor(found: Found) -> bool:
    return issubclass(type(found.value), Tensor)


def _wraps_one_of(family: list[Found], named: set[int]) -> bool:
    return internals.is_compiled_wrapper(family[0].value) and len(family) > 1 and id(family[1].value) in named


def _is_deep_item(path: str) -> bool:
    return bool(re.search(r"\[\d\d+\]", path))
