"""From an object of the run to the one piece of source that can have made it, and to its name in another function."""

import ast
import re
from collections.abc import Iterator

from gradwidget.analysis.facts import Facts
from gradwidget.source.calls import called_name
from gradwidget.source.code import text
from gradwidget.source.routes import Stack, Store, parameters_of


class Definitions:
    """Where more than one statement can be the answer, there is none."""

    def __init__(self, facts: Facts) -> None:
        self._trace, self._code, self._routes, self._names = facts.trace, facts.code, facts.routes, facts.names

    def origin(self, node: ast.AST) -> ast.expr | None:
        """The expression that a variable or an attribute of `self` was given."""
        if isinstance(node, ast.Name):
            stores = self._routes.reaching(node)
            if node.id in parameters_of(self._code.scope(node)) and not stores:
                return None
            return self._only(stores)
        if isinstance(node, ast.Attribute) and text(node.value) == "self":
            owner = next((each for each in self._code.ancestors(node) if isinstance(each, ast.ClassDef)), None)
            return self._only(self._stores_of(owner, node.attr)) if owner else None
        return None

    def resolved(self, node: ast.expr) -> ast.expr:
        """The same through a few names. What has no one origin stands for itself."""
        for _ in range(4):
            node = self.origin(node) or node
        return node

    def attribute(self, module: int | None, name: str) -> ast.expr | None:
        """What a module of the run was given under this name, by its own class or from outside."""
        if module is None:
            return None
        owner, path = self.class_of(module), f"{self._names.module(module)}.{name}"
        stores = self._stores_of(owner, name) if owner else []
        outside = (each for each in self._routes.stores_to(path) if each.owner and text(each.owner) != "self")
        return self._only([*stores, *(each for each in outside if each.replaces)])

    def class_of(self, module: int) -> ast.ClassDef | None:
        kind = self._trace.modules[module].kind
        found = [node for tree in self._code.trees() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        found = [node for node in found if node.name == kind]
        return found[-1] if len(found) == 1 or (found and all(map(self._code.is_cell, found))) else None

    def layer(self, module: int | None) -> ast.Call | None:
        """The call that built a module, such as the `nn.ReLU()` in a `Sequential`."""
        if module is None:
            return None
        record = self._trace.modules[module]
        found: ast.expr | None
        made = self._code.node_at(record.made.site) if record.made and record.made.site else None
        if isinstance(made, ast.Call) and called_name(made) == record.kind:
            return made
        if record.parent is None:
            stores = self._routes.stores_to(record.name) if record.name.isidentifier() else []
            found = self._only([each for each in stores if each.replaces])
        elif record.attribute.isdecimal():
            found = self._item(self.layer(record.parent), int(record.attribute))
        else:
            found = self.attribute(record.parent, record.attribute) if record.attribute else None
        found = found and self.resolved(found)
        while isinstance(found, ast.Call) and called_name(found) != record.kind:  # as in `Net().to(device)`
            found = found.func.value if isinstance(found.func, ast.Attribute) else None
        if isinstance(found, ast.Call):
            return found
        calls = [each for each in self.calls(record.kind) if self._may_have_built(each, module)]
        return calls[0] if len(calls) == 1 and not self._is_in_a_library(module) else None

    def _may_have_built(self, call: ast.Call, module: int) -> bool:
        """Not if it is added under another name, or is given a size that the layer's weights do not have."""
        holder, name = self._code.parent(call), self._trace.modules[module].attribute
        if isinstance(holder, ast.Call) and called_name(holder) == "add_module":
            return getattr(holder.args[0], "value", name) == name or not isinstance(holder.args[0], ast.Constant)
        shapes = [leaf.shape for leaf in self._trace.leaves.values() if leaf.module == module and len(leaf.shape) == 2]
        sizes = zip(call.args, shapes[0][::-1] if shapes and called_name(call) == "Linear" else (), strict=False)
        return all(given.value == size for given, size in sizes if isinstance(given, ast.Constant))

    def calls(self, name: str) -> list[ast.Call]:
        """Of a class or function, by the last part of its name. A cell that ran again counts once."""
        found = {
            (text(self._code.statement(call)), call.lineno, call.col_offset): call
            for call in self._routes.calls_of(name)
        }
        return list(found.values())

    def spelling(self, name: str, stack: Stack, at: ast.AST) -> str | None:
        """How a statement that is part of this stack can refer to what the report calls `name`."""
        code, found = self._code, None
        name = re.sub(r"\.(\d+)\b", r"[\1]", name)
        caller: ast.AST | None = None
        for node in filter(None, map(code.node_at, stack[::-1])):
            scope = code.scope(node)
            if caller is None or scope is not code.scope(caller):
                passed = next(self._passed(found, caller, scope), None) if found and caller else None
                found = passed or (name if self._is_in_sight(name, node) else None)
            if scope is code.scope(at):
                return found
            caller = node
        return name if self._is_in_sight(name, at) else None

    def _passed(self, name: str, call: ast.AST, function: ast.AST) -> Iterator[str]:
        if not isinstance(call, ast.Call) or not isinstance(function, ast.FunctionDef):
            return
        names = parameters_of(function)
        is_named = called_name(call) == function.name
        given = list(call.args)
        if names[:1] == ["self"] and (is_named or function.name in ("forward", "__call__")):
            given.insert(0, getattr(call.func, "value", call.func) if is_named else call.func)
        elif not is_named:
            return
        pairs = [*zip(names, given, strict=False), *((each.arg, each.value) for each in call.keywords)]
        for parameter, argument in pairs:
            if isinstance(argument, ast.Starred):
                return
            if parameter in names and re.match(rf"{re.escape(text(argument))}($|[.\[])", name):
                yield f"{parameter}{name.removeprefix(text(argument))}"

    def _is_in_sight(self, name: str, at: ast.AST) -> bool:
        code = self._code
        root, *rest = re.split(r"[.\[]", name)
        if root == "self":
            owner = next((each for each in code.ancestors(at) if isinstance(each, ast.ClassDef)), None)
            return bool(owner and rest and self._stores_of(owner, rest[0]))
        homes = {code.scope(each.statement) for each in self._routes.stores_to(root)}
        globals_ = {home for home in homes if isinstance(home, ast.Module)}
        for scope in code.ancestors(at):
            if isinstance(scope, ast.Module):
                return scope in homes or (code.is_cell(scope) and any(map(code.is_cell, globals_)))
            if isinstance(scope, ast.FunctionDef) and (scope in homes or root in parameters_of(scope)):
                return not globals_  # the report names a global in preference to a local
        return False

    def _stores_of(self, owner: ast.ClassDef, name: str) -> list[Store]:
        stores = (each for each in self._routes.stores_to(f".{name}") if each.replaces and each.owner)
        return [each for each in stores if owner in self._code.ancestors(each.statement)]

    def _only(self, stores: list[Store]) -> ast.expr | None:
        """Of the cells that assign a name, the latest has replaced the others."""
        code = self._code
        scopes = [code.scope(each.statement) for each in stores if code.is_cell(each.statement) and not each.owner]
        if len(cells := [tree for tree in code.trees() for scope in scopes if scope is tree]) == len(stores) > 1:
            stores = [each for each in stores if code.root(each.statement) is cells[-1]]
        if len({each.statement for each in stores}) != 1 or not stores[0].replaces:
            return None
        statement, value = stores[0].statement, stores[0].value
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or not isinstance(value, ast.expr):
            return None
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        is_unpacked = value is statement.value and any(isinstance(each, (ast.Tuple, ast.List)) for each in targets)
        return None if is_unpacked else value

    def _item(self, container: ast.Call | None, index: int) -> ast.expr | None:
        items = container.args if container else []
        if len(items) == 1 and isinstance(items[0], (ast.List, ast.Tuple)):
            items = items[0].elts
        is_plain = not any(isinstance(each, ast.Starred) for each in items[: index + 1])
        return items[index] if is_plain and index < len(items) else None

    def _is_in_a_library(self, module: int) -> bool:
        """Such a module may have been built by code that is out of sight."""
        around = self._names.lineage(module)[1:]
        plain = ("Sequential", "ModuleList", "ModuleDict")
        return any(self._trace.modules[key].kind not in plain and not self.class_of(key) for key in around)
