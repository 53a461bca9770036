"""For `guesses`: whether an expression in an unwatched cell can stand for certain leaves, going by the names in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gradwidget.analysis.names import Names
from gradwidget.analysis.source.code import Code, called_name
from gradwidget.data.trace import Trace


class _Way(NamedTuple):
    """How an expression gets to its tensor. For `p` in a loop over `net.head.parameters()`: `p`, `net` and `head`."""

    variables: set[str]
    attributes: set[str]
    origin: ast.AST | None  # what made the last variable; None where that cannot be told, as for an argument


def may_stand_for(trace: Trace, code: Code, names: Names, subject: ast.AST, leaves: Iterable[int]) -> bool:
    way = _way_of(code, subject)
    known = {each.attribute for each in trace.modules.values()} | {"weight", "bias", "grad"}
    parts = way.attributes & (known | {each.attribute for each in trace.leaves.values()})
    paths = (re.split(r"[.\[]", names.leaf(key)) for key in leaves)
    roots = {path[0] for path in paths if parts.issubset(path)}
    if not roots or way.origin is None or not roots <= {name for name, _ in _bindings(code)}:
        return bool(roots)
    is_taken_from_one = called_name(way.origin) != "deepcopy" and not roots.isdisjoint(_names_in(way.origin))
    return is_taken_from_one or not way.variables.isdisjoint(_made_from(code, roots))


def _way_of(code: Code, node: ast.AST | None) -> _Way:
    variables: set[str] = set()
    attributes: set[str] = set()
    while node is not None:
        if isinstance(node, ast.Attribute):
            attributes.add(node.attr)
            node = node.value
        elif isinstance(node, ast.Subscript):
            node = node.value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not (node.args or node.keywords):
            node = node.func.value  # `.parameters()` and `.eval()` lead back to their owner
        elif isinstance(node, ast.Name) and node.id not in variables:
            variables.add(node.id)
            node = _value_of(code, node)
        else:
            for target in getattr(code.statement(node), "targets", ()) if not variables else ():
                variables |= _names_in(target)  # as in `net = Net().requires_grad_(False)`
            return _Way(variables, attributes, node if isinstance(code.scope(node), ast.Module) else None)
    return _Way(variables, attributes, None)


def _value_of(code: Code, name: ast.Name) -> ast.AST | None:
    for outer in code.ancestors(name):
        if isinstance(outer, ast.For) and name.id in _names_in(outer.target):
            return outer.iter
        if isinstance(outer, (ast.FunctionDef, ast.Lambda)) and name.id in (each.arg for each in outer.args.args):
            return None
    values = {ast.unparse(value): value for target, value in _bindings(code, whole=True) if target == name.id}
    return next(iter(values.values())) if len(values) == 1 else None


def _made_from(code: Code, roots: set[str]) -> set[str]:
    """These variables, and all that went into them: a model's parts, or the model that it is a copy of."""
    found, sources = set(roots), list(_bindings(code))
    functions = (
        node for tree in code.trees() for node in tree.body if isinstance(node, (ast.FunctionDef, ast.ClassDef))
    )
    sources += [(node.name, node) for node in functions]
    while more := {name for target, value in sources if target in found for name in _names_in(value)} - found:
        found |= more
    return found


def _bindings(code: Code, whole: bool = False) -> Iterator[tuple[str, ast.AST]]:
    """(variable, value) of each assignment to a variable and, unless `whole`, to a part of one."""
    for tree in code.trees():
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    pairs = [(target, node.value)]
                    if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                        pairs = list(zip(target.elts, node.value.elts, strict=False))
                    for part, value in pairs:
                        if isinstance(part, ast.Name) or not whole:
                            yield from ((name, value) for name in _names_in(part))


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
