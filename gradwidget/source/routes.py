"""Follows a value through the user's variables, where the trace cannot: Python numbers, NumPy, and plain assignment.

Both ends of a route are events that the run showed. The source only says whether one can have led to the other.
"""

import ast
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Site
from gradwidget.source.calls import called_name
from gradwidget.source.code import Code, Scope, own_nodes, text

Stack = tuple[Site, ...]
_ADDERS = {"append", "appendleft", "extend", "insert", "add", "update", "put", "setdefault"}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
MOST_VISITED = 1000  # expressions in one walk: a value that travels further than that is no longer a credible link


class Store(NamedTuple):
    """A statement that puts a value into a variable or an attribute."""

    statement: ast.stmt
    value: ast.AST
    name: str  # "h", or ".hidden" for an attribute
    key: object = None  # the constant subscript, as in `log["loss"]`
    replaces: bool = False
    owner: ast.expr | None = None  # the `net` of `net.hidden`
    outlives: bool = False  # set on a route: the value was stored in an earlier round of a loop, or on an object

    @property
    def is_a_loop(self) -> bool:
        return isinstance(self.statement, ast.For)

    @property
    def target(self) -> str:
        """As the statement writes it."""
        for node in ast.walk(self.statement):
            if isinstance(node, ast.Attribute) and f".{node.attr}" == self.name:
                return text(node)
        return self.name if self.key is None else f"{self.name}[{self.key!r}]"


Route = tuple[Store, ...]


def _never(node: ast.AST) -> bool:
    return False


def _computes(node: ast.AST) -> bool:
    return not isinstance(node, ast.Name | ast.Tuple)


def _is_a_cut(node: ast.AST) -> bool:
    return called_name(node) in ("item", "detach")


class Routes:
    def __init__(self, code: Code) -> None:
        self._code = code
        # Each is worked out once for a piece of source, however often the trace passes through it.
        self.stores_in, self._makers = cache(self._stores_in), cache(self._makers_of)
        self._reaching, self._stored_as = cache(self._stores_reaching), cache(self._stores_of_attribute)
        self._arguments, self.sources = cache(self._arguments_for), cache(self._sources_of)

    def walk(
        self, start: ast.AST, stack: Stack, stop: Callable[[ast.AST], bool] = _never
    ) -> Iterator[tuple[ast.AST, Route]]:
        """The expressions whose values can flow into `start`, nearest first, each with the stores on its way."""
        queue: deque[tuple[ast.AST, Route]] = deque([(start, ())])
        visited: set[ast.AST] = set()
        while queue and len(visited) < MOST_VISITED:
            node, route = queue.popleft()
            if node in visited:
                continue
            if route or node is not start:  # a loop may lead back to the start
                visited.add(node)
            yield node, route
            if (node is not start and stop(node)) or (isinstance(node, ast.Attribute) and is_a(node.attr, "metadata")):
                continue
            if isinstance(node, ast.Name):
                stores, from_outside = self._reaching(node)
                queue.extend((store.value, (*route, store)) for store in stores)
                if from_outside:
                    queue.extend((argument, route) for argument in self._arguments(node, stack))
            elif called_name(node) != "len":
                if isinstance(node, ast.Attribute):
                    queue.extend((store.value, (*route, store)) for store in self._stored_as(node))
                queue.extend((child, route) for child in ast.iter_child_nodes(node))

    def between(
        self, source: Stack, sink: Stack, stop: Callable[[ast.AST], bool] = _never, same_run: bool = False
    ) -> Route | None:
        """How the result of the call at `source` can reach the expression at `sink`."""
        start = self._code.node_at(sink[0]) if sink else None
        start = start.iter if isinstance(start, ast.For) else start  # a loop's site spans its body too
        return self._search([start], sink, source, stop, source[:1] == sink[:1] and not same_run) if start else None

    def feeds(self, source: Stack, expression: ast.AST) -> bool:
        return self._search([expression], (), source, _is_a_cut) is not None

    def goes_through_an_index(self, stack: Stack) -> bool:
        start = self._code.node_at(stack[0]) if stack else None
        return any(isinstance(node, ast.Subscript) for node, _ in (self.walk(start, stack) if start else ()))

    def keepers(self, stack: Stack) -> list[Store]:
        """The stores that can hand a value from an earlier round to the expression at the top of this stack."""
        start = self._code.node_at(stack[0]) if stack else None
        walk = self.walk(start, stack) if start else ()
        return list(dict.fromkeys(route[-1] for _, route in walk if route and route[-1].outlives))

    def stores_to(self, name: str) -> list[Store]:
        """Every statement in view that stores under the last part of a name such as `net.state[0]`."""
        _, dot, last = name.partition("[")[0].rpartition(".")
        return self._named.get(dot + last, [])

    def reaching(self, use: ast.Name) -> list[Store]:
        """The stores that a use of a variable can see."""
        return self._reaching(use)[0]

    def calls_of(self, name: str) -> list[ast.Call]:
        return self._calls.get(name, [])

    def lifted(self, stack: Stack, beside: Stack = ()) -> Stack:
        """The outermost call that hands on a result just as it was returned, but not past a frame of `beside`."""
        while len(stack) > 1 and (beside[1 - len(stack) :] != stack[1:] or not self._share_a_frame(stack, beside)):
            inner = self._code.node_at(stack[0])
            route = self._search(self._results(inner), stack, stack[:1], _computes) if inner else None
            if route is None or not all(store.replaces for store in route):
                break
            stack = stack[1:]
        return stack

    def _share_a_frame(self, stack: Stack, beside: Stack) -> bool:
        return len(beside) >= len(stack) and beside[-len(stack)].function == stack[0].function

    @cached_property
    def _named(self) -> dict[str, list[Store]]:
        found: dict[str, list[Store]] = {}
        for scope in (node for tree in self._code.trees() for node in ast.walk(tree) if isinstance(node, Scope)):
            for store in self.stores_in(scope):
                found.setdefault(store.name, []).append(store)
        return found

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        found: dict[str, list[ast.Call]] = {}
        for call in (node for tree in self._code.trees() for node in ast.walk(tree) if isinstance(node, ast.Call)):
            found.setdefault(called_name(call), []).append(call)
        return found

    def _search(
        self, starts: list[ast.AST], sink: Stack, source: Stack, stop: Callable[[ast.AST], bool], again: bool = False
    ) -> Route | None:
        """`again`: source and sink are two runs of one expression, so a route must pass through a store."""
        depths: dict[ast.AST | None, int] = {
            self._code.node_at(site): depth for depth, site in reversed(list(enumerate(source)))
        }
        for start in starts:
            sources = self.sources(start, sink, stop)
            for _, route, depth in sorted((*each, depths[node]) for node in depths for each in sources.get(node, ())):
                if depth == 0 and (route or not again):
                    return route
                inner = self._code.node_at(source[depth - 1]) if depth else None
                if depth and inner:  # the source lies inside this call, so it must be part of what the call returns
                    rest = self._search(self._results(inner), source[depth - 1 :], source[:depth], stop)
                    if rest is not None:
                        return route + rest
        return None

    def _sources_of(
        self, start: ast.AST, stack: Stack, stop: Callable[[ast.AST], bool]
    ) -> dict[ast.AST | None, list[tuple[int, Route]]]:
        """A walk as a table: each expression's rank in it, and its route."""
        found: dict[ast.AST | None, list[tuple[int, Route]]] = {}
        for rank, (node, route) in enumerate(self.walk(start, stack, stop)):
            found.setdefault(node, []).append((rank, route))
        return found

    def _results(self, inner: ast.AST) -> list[ast.AST]:
        for outer in self._code.ancestors(inner):
            if isinstance(outer, ast.Lambda):
                return [outer.body]
            if isinstance(outer, Scope):
                return [node for node in own_nodes(outer) if isinstance(node, (ast.Return, ast.Yield))]
        return []

    def _stores_of_attribute(self, use: ast.Attribute) -> list[Store]:
        stores = self._matching(self._named.get(f".{use.attr}", []), use)
        return [
            each._replace(outlives=True) for each in stores if each.owner and self._may_be_one(each.owner, use.value)
        ]

    def _stores_reaching(self, use: ast.Name) -> tuple[list[Store], bool]:
        """The stores that a use of a variable can see, and whether its value can also come from outside the scope."""
        code = self._code
        scope, around = code.scope(use), set(code.ancestors(use))
        stores = self._matching([store for store in self.stores_in(scope) if store.name == use.id], use)
        earlier = [store for store in stores if _ends_before(store, use)]
        found, last_certain = [], None
        for store in reversed(earlier):
            found.append(store)
            block = store.statement if isinstance(store.statement, _LOOPS) else code.parent(store.statement)
            if store.replaces and block in around and not isinstance(block, (ast.If, ast.Try)):
                last_certain = store
                break
        inside = set(code.ancestors(last_certain.statement)) | {last_certain.statement} if last_certain else set()
        loops = {node for node in around if isinstance(node, _LOOPS)} - inside
        later = [store for store in stores if store not in earlier and loops & set(code.ancestors(store.statement))]
        found = [store._replace(outlives=True) for store in later] + found
        if last_certain is None and use.id in parameters_of(scope):  # the next call finds what this one put into it
            found += [store._replace(outlives=True) for store in stores if not store.replaces and store not in earlier]
        elif last_certain is None:  # a global, or a variable of an outer function
            others = [(store, code.scope(store.statement)) for store in self._named.get(use.id, [])]
            others = [(store, home) for store, home in others if home is not scope]
            found += [store for store, home in others if home in around or self._is_global_of(home, use)]
            if not isinstance(scope, ast.Module):
                found = [store._replace(outlives=True) if store in stores else store for store in found + stores]
            found += [
                store for store, home in others if not store.replaces and self._is_global_of(code.root(home), use)
            ]
        return found, last_certain is None

    def _is_global_of(self, scope: ast.AST, use: ast.AST) -> bool:
        """A file's globals are its own, while all cells share theirs."""
        code = self._code
        return isinstance(scope, ast.Module) and (
            scope is code.root(use) or (code.is_cell(scope) and code.is_cell(use))
        )

    def _may_be_one(self, first: ast.expr, second: ast.expr) -> bool:
        """Whether two expressions can stand for the same object. Where their makers are unknown, names decide."""
        ones, others = self._makers(first), self._makers(second)
        if not ones or not others:
            return ast.unparse(first).rpartition(".")[2] == ast.unparse(second).rpartition(".")[2]
        return any(
            one is other or _is_kind_of(one, other) or _is_kind_of(other, one) for one in ones for other in others
        )

    def _makers_of(self, owner: ast.AST) -> set[ast.AST]:
        """The calls that can have made an object; for `self`, its class."""
        found: set[ast.AST] = set()
        waiting = [owner]
        for node in itertools.islice(waiting, MOST_VISITED):  # it grows as it goes
            sources: list[ast.AST] = []
            if isinstance(node, ast.Call):
                found.add(node)
            elif isinstance(node, ast.Name) and node.id in ("self", "cls", "ctx"):
                found.update([each for each in self._code.ancestors(node) if isinstance(each, ast.ClassDef)][:1])
            elif isinstance(node, ast.Name):
                sources = [*(store.value for store in self._reaching(node)[0]), *self._arguments(node, ())]
            elif isinstance(node, ast.Attribute):
                sources = [store.value for store in self._named.get(f".{node.attr}", [])]
            else:
                sources = list(ast.iter_child_nodes(node))
            waiting += [each for each in sources if each not in waiting]
        return found

    def _matching(self, stores: list[Store], use: ast.AST) -> list[Store]:
        key = _constant_key(self._code.parent(use))
        return [store for store in stores if key is None or store.key in (None, key)]

    def _arguments_for(self, use: ast.Name, stack: Stack) -> list[ast.AST]:
        code, scope = self._code, self._code.scope(use)
        names = parameters_of(scope)
        if use.id not in names or isinstance(scope, ast.Module) or use.id == "self":
            return []
        found: list[ast.AST] = []
        nodes = [code.node_at(site) for site in stack]
        callers = [outer for inner, outer in itertools.pairwise(nodes) if inner and code.scope(inner) is scope]
        calls = [node for node in callers if isinstance(node, ast.Call)]
        position = names.index(use.id) - (names[0] in ("self", "cls", "ctx"))
        for call in calls or self._calls.get(scope.name, []):
            named = [keyword.value for keyword in call.keywords if keyword.arg == use.id]
            starred = any(isinstance(argument, ast.Starred) for argument in call.args)
            found += named or (call.args if starred else call.args[position : position + 1])
        return found

    def _stores_in(self, scope: Scope) -> list[Store]:
        stores: list[Store] = []
        for node in own_nodes(scope):
            if isinstance(node, ast.Assign):
                stores += [store for target in node.targets for store in _unpack(node, target, node.value)]
            elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and node.value:
                stores += _unpack(self._code.statement(node), node.target, node.value)
            elif isinstance(node, ast.AugAssign):
                stores += [store._replace(replaces=False) for store in _unpack(node, node.target, node)]
            elif isinstance(node, (ast.For, ast.AsyncFor)):
                stores += _unpack(node, node.target, node.iter)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                stores += _additions(node, node.value)
        return sorted(stores, key=lambda store: (store.statement.lineno, store.statement.col_offset))


def _is_kind_of(maker: ast.AST, kind: ast.AST) -> bool:
    if not isinstance(kind, ast.ClassDef):
        return False
    if isinstance(maker, ast.ClassDef):
        return kind.name in (maker.name, *map(ast.unparse, maker.bases))
    # A function, whose name starts with a small letter, can return an object of any class.
    return called_name(maker) == kind.name or not called_name(maker)[:1].isupper()


def _unpack(statement: ast.stmt, target: ast.AST, value: ast.AST) -> list[Store]:
    if isinstance(target, (ast.Tuple, ast.List)):
        paired = isinstance(value, (ast.Tuple, ast.List)) and len(value.elts) == len(target.elts)
        values = value.elts if paired else [value] * len(target.elts)  # type: ignore[attr-defined]
        return [store for pair in zip(target.elts, values, strict=True) for store in _unpack(statement, *pair)]
    key, whole = None, True
    while isinstance(target, (ast.Subscript, ast.Starred)):
        key, whole, target = _constant_key(target), False, target.value
    if isinstance(target, ast.Attribute):
        return [Store(statement, value, f".{target.attr}", key, whole, target.value)]
    return [Store(statement, value, target.id, key, whole)] if isinstance(target, ast.Name) else []


def _additions(statement: ast.stmt, call: ast.Call) -> list[Store]:
    """`items.append(x)`, or `heappush(items, x)`."""
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    if isinstance(call.func, ast.Attribute) and call.func.attr in _ADDERS:
        container = call.func.value
    elif values and called_name(call).startswith(("heappush", "heapreplace", "insort")):
        container = values.pop(0)
    else:
        return []
    return [each._replace(replaces=False) for value in values for each in _unpack(statement, container, value)]


def _constant_key(node: ast.AST | None) -> object:
    is_keyed = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
    key = node.slice.value if is_keyed else None  # type: ignore[union-attr]
    return key if isinstance(key, str) else None


def _ends_before(store: Store, use: ast.Name) -> bool:
    last = store.statement.iter if isinstance(store.statement, (ast.For, ast.AsyncFor)) else store.statement
    return (last.end_lineno or 0, last.end_col_offset or 0) <= (use.lineno, use.col_offset)


def parameters_of(scope: Scope) -> list[str]:
    if isinstance(scope, ast.Module):
        return []
    arguments = scope.args
    extra = [each for each in (arguments.vararg, arguments.kwarg) if each]
    return [each.arg for each in (*arguments.posonlyargs, *arguments.args, *extra, *arguments.kwonlyargs)]
