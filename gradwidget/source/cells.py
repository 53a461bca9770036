"""Which of the notebook's variables a cell sets, read from its code."""

import ast
import warnings
from collections.abc import Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def parsed(code: str) -> ast.Module | None:
    """Of a cell as IPython compiled it; None if it is no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError):
        return None


def assigned(code: ast.AST) -> set[str]:
    nodes = list(_at_top_level(code))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.name for node in nodes if isinstance(node, _DEFINITIONS)}


def _at_top_level(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node):
        yield from _at_top_level(child)
