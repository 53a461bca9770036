"""Which names a cell, a file or a function binds, and which it reads."""

import ast
import builtins
import warnings
from collections.abc import Iterator
from types import CodeType

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
NESTED = (*DEFINITIONS, ast.Lambda, *COMPREHENSIONS)


def parsed(code: str) -> ast.Module | None:
    """None if it is no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return None


def compile_by_statement(cell: str) -> None:
    """As IPython does. It raises what Python has against the cell."""
    with warnings.catch_warnings(action="ignore"):
        for statement in ast.parse(cell).body:
            compile(ast.Module([statement], []), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def compiled_with_its_result(cell: ast.Module, name: str) -> list[CodeType]:
    """Its statements, and then its last expression if it has one."""
    last = cell.body[-1].value if cell.body and isinstance(cell.body[-1], ast.Expr) else None
    compiled = [compile(ast.Module(cell.body[: -1 if last else None], []), name, "exec", dont_inherit=True)]
    return [*compiled, compile(ast.Expression(last), name, "eval", dont_inherit=True)] if last else compiled


def nodes_in(scope: ast.AST) -> Iterator[ast.AST]:
    """In the order of the source. Of a scope inside this one, only its outermost node is given."""
    waiting = list(ast.iter_child_nodes(scope))[::-1]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, NESTED):
            waiting += list(ast.iter_child_nodes(node))[::-1]


def assigned(scope: ast.AST) -> set[str]:
    """Its variables, functions and classes."""
    nodes = list(nodes_in(scope))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.name for node in nodes if isinstance(node, DEFINITIONS)}


def bound_in(scope: ast.AST) -> set[str]:
    """The same, with its parameters and imports."""
    return {name for node in nodes_in(scope) if (name := _bound_by(node))} - _declared_outside(scope)


def unbound(scope: ast.AST, outside: frozenset[str] = frozenset(vars(builtins))) -> set[str]:
    """The names that are read where nothing has given them a value, as far as the order of the source shows."""
    own, found = bound_in(scope), set()
    # A function's own variable hides the outer one from its first line on, which a cell's does not.
    ready = set(outside - own if isinstance(scope, ast.FunctionDef) else outside)
    ready |= (
        own if isinstance(scope, COMPREHENSIONS) else {each.arg for each in nodes_in(scope) if type(each) is ast.arg}
    )
    for node in _as_run(scope):
        if isinstance(node, NESTED):
            found |= unbound(node, outside | own)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in ready:
            found.add(node.id)
        ready.add(_bound_by(node))
    return found


def _as_run(node: ast.AST) -> Iterator[ast.AST]:
    """An assignment works out its value before it stores it."""
    children = list(ast.iter_child_nodes(node))
    for child in children[::-1] if isinstance(node, (ast.Assign, ast.AnnAssign)) else children:
        yield child
        yield from () if isinstance(child, NESTED) else _as_run(child)


def _bound_by(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else ""
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.arg if isinstance(node, ast.arg) else getattr(node, "name", None) or ""


def _declared_outside(scope: ast.AST) -> set[str]:
    return {name for node in nodes_in(scope) if isinstance(node, (ast.Global, ast.Nonlocal)) for name in node.names}
