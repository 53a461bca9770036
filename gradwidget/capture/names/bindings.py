"""What the user's global names stand for, so that `th.softmax` and `F.softmax` are known however they are spelt."""

import sys
from functools import partial
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import torch

from gradwidget.data.trace import Binding

_HOMES = "torch.nn.functional torch torch.nn torch.nn.init torch.nn.utils torch.autograd torch.optim "
_HOMES += "torch.optim.lr_scheduler torch.utils.data numpy math copy functools"
_SWITCHES = (torch.no_grad, torch.inference_mode, torch.enable_grad)


def of(scope: dict[str, Any]) -> dict[str, Binding]:
    found = {name: _binding(value) for name, value in list(scope.items()) if type(name) is str and name[:1] != "_"}
    return {name: each for name, each in found.items() if each}


def collections_in(scopes: list[dict[str, Any]]) -> dict[str, str]:
    """A name that means different things in two of the scopes is left out."""
    kinds: dict[str, set[str]] = {}
    for name, value in (item for scope in scopes for item in list(scope.items())):
        kind = next((each.__name__ for each in (list, tuple, dict) if issubclass(type(value), each)), "")
        kinds.setdefault(name, set()).add(kind)
    return {name: min(found) for name, found in kinds.items() if len(found) == 1 and min(found) and type(name) is str}


def _binding(value: Any) -> Binding | None:
    kind = type(value)
    if issubclass(kind, ModuleType):
        return Binding(vars(ModuleType)["__dict__"].__get__(value).get("__name__", ""))
    if kind is partial:
        inner = None if value.args else _binding(value.func)
        return inner and Binding(inner.name, (*inner.keywords, *value.keywords))
    if any(kind is each for each in _SWITCHES):
        return _binding(kind)
    if kind is type or kind is FunctionType or kind is BuiltinFunctionType or kind is type(torch.nn.Parameter):
        name = value.__name__
        for home in _HOMES.split():
            if home in sys.modules and vars(sys.modules[home]).get(name) is value:
                return Binding(f"{home}.{name}")
    return None
