"""Finds modules, optimizers and tensors under the user's variables, without running any of the user's code."""

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import torch

from gradwidget.capture import internals
from gradwidget.capture.attributes import attributes

MOST_DEPTH = 4  # steps through plain objects and containers
MOST_ITEMS = 256  # of one container
MOST_OBJECTS = 20_000  # plain objects and containers in one walk
_SHELL_NAMES = {"In", "Out", "exit", "quit", "get_ipython"}
# By identity, since hashing or comparing a class runs its metaclass's code.
_ATOMS = {*map(id, (int, float, bool, str, bytes, complex, type(None), FunctionType, MethodType, ModuleType))}
_MAXLEN, _MODULE = vars(deque)["maxlen"].__get__, vars(type)["__module__"].__get__
_SOUGHT = (torch.Tensor, torch.nn.Module, torch.optim.Optimizer)


class Found(NamedTuple):
    path: str
    value: Any
    owner: torch.nn.Module | None = None  # the nearest module above it
    registered: bool = False  # with that module, as a parameter or a child
    container: tuple[str, int] | None = None  # path and length of the longest growing container above it


def variables(scope: dict[str, Any]) -> list[Found]:
    names = [(name, value) for name, value in list(scope.items()) if type(name) is str]
    return [Found(name, value) for name, value in names if name[:1] not in "_.@" and name not in _SHELL_NAMES]


def walk(roots: Iterable[Found], is_library: Callable[[str], bool], into_modules: bool) -> Iterator[Found]:
    """Breadth first, so that each thing comes under its shortest name. Registered names come before all others."""
    queue = deque((root, 0) for root in roots)
    visited: set[int] = set()
    plain_objects = 0
    while queue:
        found, depth = queue.popleft()
        kind = type(found.value)
        if id(kind) in _ATOMS or (id(found.value) in visited and not issubclass(kind, torch.Tensor)):
            continue
        visited.add(id(found.value))
        if issubclass(kind, _SOUGHT):
            yield found
            if into_modules and issubclass(kind, torch.nn.Module):
                path, module = found.path, found.value
                registered = [*internals.own_parameters(module), *internals.own_children(module)]
                queue.extendleft((Found(f"{path}.{name}", each, module, True), 0) for name, each in registered[::-1])
                for name, each in internals.own_attributes(module):
                    if id(type(each)) not in _ATOMS:
                        queue.append((Found(f"{path}.{name}", each, module), 1))
        elif depth < MOST_DEPTH and plain_objects < MOST_OBJECTS and not issubclass(kind, type):
            plain_objects += 1
            queue.extend((child, depth + 1) for child in _children(found, is_library))


def _children(found: Found, is_library: Callable[[str], bool]) -> Iterator[Found]:
    path, value, kind = found.path, found.value, type(found.value)
    base: Any = next((each for each in (dict, list, tuple, deque) if issubclass(kind, each)), None)
    if base is None:
        fields = _fields(value, is_library)
        yield from (Found(f"{path}.{name}", each, found.owner, False, found.container) for name, each in fields)
        return
    size, container = base.__len__(value), found.container
    grows = base is not tuple and not (base is deque and _MAXLEN(value))
    if grows and (container is None or size > container[1]):
        container = (path, size)
    items = dict.items(value) if base is dict else enumerate(base.__iter__(value))
    for key, each in list(itertools.islice(items, MOST_ITEMS)):
        if id(type(each)) not in _ATOMS:
            label = repr(key) if type(key) is int or type(key) is str else "..."
            yield Found(f"{path}[{label}]", each, found.owner, False, container)


def _fields(value: Any, is_library: Callable[[str], bool]) -> list[tuple[str, Any]]:
    fields = [(name, each) for name, each in list(attributes(value).items()) if type(name) is str]
    module = _MODULE(type(value)) if fields else None
    home = attributes(sys.modules.get(module)).get("__file__") if type(module) is str else None
    if type(home) is str and is_library(
        home
    ):  # a Trainer's model is worth finding; the rest of a library's insides is not
        return [(name, each) for name, each in fields if issubclass(type(each), _SOUGHT)]
    return fields
