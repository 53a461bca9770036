"""What each expression of a script held as it ran, so that mistakes are planted only where they can matter."""

import ast
from collections import defaultdict
from collections.abc import Callable
from types import CodeType
from typing import Any

import torch

# The tags of every expression that ran, by its place in the source.
Facts = dict[str, list[str]]

_PROBE = "__probe__"
_PROBED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.IfExp)


def place(node: ast.expr) -> str:
    return f"{node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}"


def _range(value: torch.Tensor) -> list[str]:
    """The ends of the unit interval that a fifth of its entries lie beyond."""
    if not value.is_floating_point() or value.layout != torch.strided or value.is_meta or value.is_nested:
        return []
    beyond = {"below 0": value < 0, "above 1": value > 1}
    return [tag for tag, entries in beyond.items() if 5 * entries.sum() > value.numel()]


def _tags(value: object) -> list[str]:
    if isinstance(value, torch.Tensor):
        form = [f"rank {value.dim()}", *["column"] * (value.shape[1:] == (1,) and value.numel() > 1)]
        if not value.requires_grad:
            form += _range(value)
            return ["data" if value.is_floating_point() else "indices", *form]
        return ["leaf" if value.is_leaf else "graph", "scalar" if value.numel() == 1 else "array", *form]
    if isinstance(value, tuple):
        return ["graphs"] if any(isinstance(item, torch.Tensor) and item.requires_grad for item in value) else []
    if isinstance(value, torch.utils.data.DataLoader):
        return [f"loader {id(value)}"]
    if isinstance(value, torch.optim.Optimizer):
        return ["optimizer"]
    # A module that is still being built may have no `_modules` yet.
    if isinstance(value, torch.nn.Module) and vars(value).get("_modules"):
        return ["network", f"class {type(value).__name__}", *(f"has {type(each).__name__}" for each in value.modules())]
    return [f"layer {type(value).__name__}"] if isinstance(value, torch.nn.Module) else []


class _Probes(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern):  # a call is no valid pattern
            return node
        if not isinstance(node, _PROBED) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return self.generic_visit(node)
        where = ast.Constant(place(node))
        return ast.copy_location(ast.Call(ast.Name(_PROBE, ast.Load()), [where, self.generic_visit(node)], []), node)


class Survey:
    def __init__(self, has_trained: Callable[[], bool]) -> None:
        self._has_trained = has_trained
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        self.globals = {_PROBE: self._note}

    def compile(self, source: bytes, path: str) -> CodeType:
        return compile(ast.fix_missing_locations(_Probes().visit(ast.parse(source))), path, "exec")

    def facts(self) -> Facts:
        return {where: sorted(tags) for where, tags in self._seen.items()}

    def _note(self, where: str, value: Any) -> Any:
        self._seen[where].update(_tags(value), ["late"] * self._has_trained())
        return value
