"""The user's source: from sites to lines, syntax and names. Source only ever locates and names what the run showed."""

import ast
from collections.abc import Iterator, Mapping
from functools import cache

from gradwidget.data.finding import LONGEST_LINE, Location, Span
from gradwidget.data.operations import is_a, operation
from gradwidget.data.trace import Binding, Op, Site, Trace
from gradwidget.source.calls import called_name, is_of, last_name, meaning, resolve
from gradwidget.source.scopes import parsed

CONTEXT = 2
GRAD_MODES = ("torch.no_grad", "torch.inference_mode", "torch.set_grad_enabled", "torch.autograd.grad_mode")
LONGEST_NAME = 48
Node = ast.AST
Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef
_FIRST_ARGUMENTS = ("input", "outputs", "tensors", "data")
_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
_RUNS_CODE = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Attribute, ast.AugAssign)


class Code:
    def __init__(self, trace: Trace) -> None:
        self.sources, self._bindings = trace.sources, trace.bindings
        self._parents: dict[ast.AST, ast.AST] = {}
        self._files: dict[ast.AST, str] = {}
        self._by_end: dict[tuple[str, int, int], list[ast.expr | ast.stmt]] = {}
        self.tree = cache(self._parse)
        self.node_at = cache(self._node_at)

    def location(self, site: Site) -> Location:
        source = self.sources.get(site.file)
        if source is None:
            return Location(site.file, site.line, "", site.function)
        line = site.line + source.offset
        text = source.shown[line - 1] if 0 < line <= len(source.shown) else ""
        return Location(source.label, line, text[:LONGEST_LINE], site.function, site.guessed)

    def span(self, site: Site, label: str) -> Span:
        location, source = self.location(site), self.sources.get(site.file)
        around = source.shown[max(location.line - 1 - CONTEXT, 0) : location.line + CONTEXT] if source else ()
        lines, at = tuple(line[:LONGEST_LINE] for line in around), min(location.line - 1, CONTEXT)
        return Span(location, label, lines[:at], lines[at + 1 :])

    def line(self, site: Site | None) -> str:
        """For prose: "line 9 of Cell In[2]"."""
        if site is None:
            return "a line that was not traced"
        location = self.location(site)
        return f"line {location.line} of {location.file.rpartition('/')[2]}"

    def starts_a_statement(self, site: Site) -> bool:
        """Python also passes the lines of `with`, `except` and `finally` while an exception only goes through them."""
        statements = (each for each in ast.walk(self.tree(site.file) or ast.Pass()) if isinstance(each, ast.stmt))
        simple = (each for each in statements if not hasattr(each, "body"))
        return any(each.lineno == site.line and each.col_offset <= site.column for each in simple)

    def bindings(self, file: str) -> Mapping[str, Binding]:
        """All cells share theirs."""
        return self._bindings.get(file) or self._bindings.get("", {})

    def trees(self) -> Iterator[ast.Module]:
        return (tree for file in self.sources if (tree := self.tree(file)))

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while parent := self._parents.get(node):
            yield (node := parent)

    def root(self, node: ast.AST) -> ast.AST:
        return [node, *self.ancestors(node)][-1]

    def file(self, node: ast.AST) -> str:
        return self._files[self.root(node)]

    def moment(self, node: ast.AST) -> tuple[int, int]:
        """For putting pieces of source in the order in which their cells ran."""
        number = "".join(filter(str.isdecimal, self.sources[self.file(node)].label)) if self.is_cell(node) else ""
        return int(number or 0), getattr(node, "lineno", 0)

    def is_cell(self, node: ast.AST) -> bool:
        return not self.sources[self._files[self.root(node)]].label.endswith(".py")

    def scope(self, node: ast.AST) -> Scope:
        return next(each for each in self.ancestors(node) if isinstance(each, _SCOPES))

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """A statement and its neighbours at the same depth."""
        fields = (value for _, value in ast.iter_fields(self._parents[statement]))
        return next(each for each in fields if isinstance(each, list) and statement in each)

    def site(self, node: ast.AST) -> Site:
        assert isinstance(node, (ast.expr, ast.stmt))
        outer = list(self.ancestors(node))[::-1]
        names = [each.name for each in outer if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))]
        end_line, end_column = node.end_lineno or node.lineno, node.end_col_offset or 0
        return Site(self._files[outer[0]], node.lineno, end_line, node.col_offset, end_column, ".".join(names))

    def decorator(self, function: Site) -> Site:
        """Of a function's decorators, the one that switches grad mode."""
        for node in ast.walk(self.tree(function.file) or ast.Pass()):
            decorators = getattr(node, "decorator_list", None)
            if decorators and decorators[0].lineno == function.line:
                switches = [each for each in decorators if is_of(each, *GRAD_MODES)]
                return self.site((switches or decorators)[0])._replace(function=function.function)
        return function

    def definition(self, function: Site) -> Site:
        """The `def` line, below any decorators."""
        for node in ast.walk(self.tree(function.file) or ast.Pass()):
            decorators = getattr(node, "decorator_list", None)
            if decorators and decorators[0].lineno == function.line and isinstance(node, ast.FunctionDef):
                return function._replace(line=node.lineno)
        return function

    def assigned(self, site: Site | None) -> str:
        """The variable that the expression at a site is assigned to, if any."""
        node = self.node_at(site) if site else None
        holder = node if isinstance(node, (ast.AugAssign, ast.Assign)) else self.parent(node) if node else None
        if isinstance(holder, ast.Tuple) and isinstance(outer := self.parent(holder), ast.Assign):
            names = getattr(outer.targets[0], "elts", ())
            return (
                text(names[holder.elts.index(node)]) if len(names) == len(holder.elts) and node in holder.elts else ""
            )
        if isinstance(holder, ast.Assign):
            return text(holder.targets[0]).strip("()")
        return text(holder.target) if isinstance(holder, (ast.AugAssign, ast.AnnAssign, ast.NamedExpr)) else ""

    def expression(self, site: Site | None) -> str:
        node = self.node_at(site) if site else None
        return text(node) if node and not text(node).startswith("get_ipython()") else ""

    def out_of_place(self, site: Site | None) -> str:
        """For prose: the in-place operation at a site, rewritten to make a new tensor."""
        node = self.node_at(site) if site else None
        if isinstance(node, ast.AugAssign) and not isinstance(node.target, ast.Subscript):
            return f"`{text(node.target)} = {text(ast.BinOp(node.target, node.op, node.value))}`"
        name = called_name(node) if node else ""
        if name.endswith("_") and not is_a(name, "overwrites", "in place only") and not is_of(node, "torch.nn.init"):
            return f"use `{name[:-1]}` in place of `{name}`, and keep its result"
        return "work on a `.clone()`"

    def is_returned(self, site: Site | None) -> bool:
        node = self.node_at(site) if site else None
        return node is not None and isinstance(self.parent(node), ast.Return)

    def is_discarded(self, site: Site | None, at_once: bool = False) -> bool:
        """Whether the statement keeps no result. `at_once`: nothing in it uses this expression's result either."""
        node = self.node_at(site) if site else None
        holder = node and (self.parent(node) if at_once and isinstance(node, ast.expr) else self.statement(node))
        return isinstance(holder, ast.Expr)

    def name_at(self, site: Site) -> str:
        """Of the function, the method or the attribute."""
        return called_name(node := self.node_at(site)) or last_name(node)

    def is_compared(self, site: Site | None) -> bool:
        node = self.node_at(site) if site else None
        return node is not None and isinstance(self.parent(node), ast.Compare)

    def is_chained(self, node: ast.AST) -> bool:
        """Whether a method or an attribute is asked of it."""
        return isinstance(self.parent(node), ast.Attribute)

    def repeat_together(self, one: ast.AST, other: ast.AST) -> bool:
        """Whether both stand in one loop, or in one function."""
        shared = set(self.ancestors(one)) & set(self.ancestors(other))
        is_one_function = isinstance(self.scope(one), ast.FunctionDef) and self.scope(one) in shared
        return is_one_function or any(isinstance(node, (ast.For, ast.While)) for node in shared)

    def is_beside(self, site: Site | None, function: str) -> bool:
        """Whether the statement at a site calls this function or method."""
        node = self.node_at(site) if site else None
        return node is not None and function in map(called_name, ast.walk(self.statement(node)))

    def leaves_out(self, op: Op, argument: str) -> bool:
        """Whether the line calls torch's own function, and nothing gives it this argument."""
        call = self.node_at(op.place.site) if op.place.site else None
        if not isinstance(call, ast.Call) or not is_of(call, "torch"):
            return False
        names = ("input", *operation(op.name).arguments)
        given = {*names[: len(call.args)], *meaning(call).keywords, *(each.arg or argument for each in call.keywords)}
        return argument not in given and not any(isinstance(each, ast.Starred) for each in call.args)

    def operand(self, site: Site | None, is_layer: bool = False) -> str:
        """What the operation at a site acts on: `h` in `h.detach()`, `float(h)`, `h.data`, `h += 1` and `layer(h)`."""
        node = self.operand_node(self.node_at(site) if site else None, is_layer)
        return text(node) if node else ""

    def operand_node(self, node: ast.AST | None, is_layer: bool = False) -> ast.AST | None:
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and not is_layer and not meaning(node).name:
                node = node.func.value
            else:
                first = [*node.args, *(each.value for each in node.keywords if each.arg in _FIRST_ARGUMENTS)]
                node = first[0] if first else None
        elif isinstance(node, (ast.Attribute, ast.Subscript)):
            node = node.value
        elif isinstance(node, ast.AugAssign):
            node = node.target
        elif isinstance(node, ast.Compare):
            node = node.left
        return node

    def _parse(self, file: str) -> ast.Module | None:
        tree = parsed("\n".join(self.sources[file].lines)) if file in self.sources else None
        if tree is None:
            return None
        self._files[tree] = file
        resolve(tree, self.bindings(file))
        for node in ast.walk(tree):
            for child in ast.iter_child_nodes(node):
                self._parents[child] = node
            if isinstance(node, (ast.expr, ast.stmt)):
                self._by_end.setdefault((file, node.end_lineno or 0, node.end_col_offset or 0), []).append(node)
        return tree

    def _node_at(self, site: Site) -> ast.expr | ast.stmt | None:
        self.tree(site.file)
        # Python moves the start of a method call that spans lines, but not its end.
        nodes = self._by_end.get((site.file, site.end_line, site.end_column), [])
        exact = [node for node in nodes if (node.lineno, node.col_offset) == (site.line, site.column)]
        return exact[-1] if exact else next((node for node in nodes[::-1] if isinstance(node, _RUNS_CODE)), None)


def text(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0].replace("`", "'")


def shortened(code: str) -> str:
    """A long expression with `...` for the arguments of its calls, the longest first. It is never cut off."""
    tree = parsed(code) if len(code) > LONGEST_NAME else None
    while tree and len(code) > LONGEST_NAME:
        calls = [each for each in ast.walk(tree) if isinstance(each, ast.Call)]
        sizes = {call: len(text(call)) - len(text(call.func)) for call in calls}
        if not calls or sizes[call := max(calls, key=sizes.__getitem__)] <= len("(...)"):
            break
        call.args, call.keywords = [ast.Constant(...)], []
        code = text(tree)
    return code


def own_nodes(scope: Scope) -> Iterator[ast.AST]:
    waiting: list[ast.AST] = list(scope.body)
    while waiting:
        node = waiting.pop()
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node
            waiting.extend(ast.iter_child_nodes(node))
