"""What a name in the source stands for, so that `th.softmax`, `F.softmax` and a bare `softmax` are one function."""

import ast
from collections.abc import Iterator, Mapping
from functools import reduce
from weakref import WeakKeyDictionary

from gradwidget.data.trace import Binding
from gradwidget.source import scopes

_MEANINGS: WeakKeyDictionary[ast.AST, Binding] = WeakKeyDictionary()


def resolve(tree: ast.AST, known: Mapping[str, Binding]) -> None:
    """Note what each name in a file means. `known` is what its global names stood for in the run."""
    _resolve(tree, known)
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        given = {each.arg: each for each in call.keywords}
        if is_of(call, "torch") or given.keys() >= {"input", "target"}:
            # `loss(input=a, target=b)` is read as `loss(a, b)`.
            for position, name in enumerate(("input", "target")):
                if name in given and len(call.args) == position:
                    call.args.append(given[name].value)
                    call.keywords.remove(given[name])


def meaning(node: ast.AST | None) -> Binding:
    """Of a name, of a dotted name, or of what a call calls. Its name is empty for the user's own objects."""
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Attribute) and not isinstance(node.value, ast.Call):
        owner = meaning(node.value).name
        return Binding(owner and f"{owner}.{node.attr}")
    return _MEANINGS.get(node, Binding("")) if node else Binding("")


def is_of(node: ast.AST | None, *homes: str) -> bool:
    """Whether it is, or calls, one of these functions, or something from one of these packages."""
    return f"{meaning(node).name}.".startswith(tuple(f"{home}." for home in homes))


def last_name(node: ast.AST | None) -> str:
    """The `step` of `optimizer.step`, or the `relu` of a name that stands for `torch.relu`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return (meaning(node).name.rpartition(".")[2] or node.id) if isinstance(node, ast.Name) else ""


def called_name(node: ast.AST | None) -> str:
    return last_name(getattr(node, "func", None))


def mentions(node: ast.AST, *names: str) -> bool:
    """Whether one of these attributes or library functions occurs anywhere inside."""
    named = (each for each in ast.walk(node) if isinstance(each, ast.Attribute) or each in _MEANINGS)
    return any(last_name(each) in names for each in named)


def _resolve(scope: ast.AST, outside: Mapping[str, Binding]) -> None:
    visible = _seen_inside(scope, outside)
    for node in scopes.nodes_in(scope):
        if isinstance(node, ast.Name) and node.id in visible and isinstance(node.ctx, ast.Load):
            _MEANINGS[node] = visible[node.id]
        elif isinstance(node, scopes.NESTED):
            _resolve(node, visible)


def _seen_inside(scope: ast.AST, outside: Mapping[str, Binding]) -> Mapping[str, Binding]:
    if isinstance(scope, ast.Module):
        return {**dict(_imports(scope)), **outside}
    own = scopes.bound_in(scope)
    return {name: each for name, each in outside.items() if name not in own} | dict(_imports(scope))


def _imports(scope: ast.AST) -> Iterator[tuple[str, Binding]]:
    nodes = list(scopes.nodes_in(scope))
    stored = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    for node in nodes:
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            top = alias.name.partition(".")[0]
            whole = f"{node.module}.{top}" if isinstance(node, ast.ImportFrom) else alias.name if alias.asname else top
            if (alias.asname or top) not in stored:
                yield alias.asname or top, Binding(whole)


def spellings(path: str, at: list[ast.AST], known: Mapping[str, Binding]) -> list[str]:
    """The ways to write a name such as "torch.nn.Tanh" inside these scopes, which are given from the outside in."""
    visible = reduce(lambda outside, scope: _seen_inside(scope, outside), at, known)
    fitting = {name: each.name for name, each in visible.items() if f"{path}.".startswith(f"{each.name}.")}
    return [name + path.removeprefix(whole) for name, whole in fitting.items() if not visible[name].keywords]
