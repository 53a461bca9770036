"""A surveyed script: which statements ran, the part that each plays in training, and edits that move no line."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal

from planting.survey import Facts, place

Node = ast.stmt | ast.expr
Edit = tuple[Node, str]
Role = Literal["zero_grad", "backward", "step", "clip", "train", "eval"]

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return)


def called(node: ast.AST | None) -> str:
    """The last part of the name that a call, or a statement that is one, calls."""
    call = node.value if isinstance(node, ast.Expr) else node
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "") if isinstance(call, ast.Call) else ""


def receiver(node: ast.AST) -> ast.expr | None:
    """The `x` of `x.method()`."""
    call = node.value if isinstance(node, ast.Expr) else node
    return call.func.value if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) else None


def spelled(node: ast.AST | None) -> str:
    return ast.unparse(node) if node else ""


def lines(*nodes: Node) -> set[int]:
    return {line for node in nodes for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}


def targets(statement: ast.AST) -> list[ast.expr]:
    whole = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    return [part for target in whole if target for part in getattr(target, "elts", [target])]


class Script:
    def __init__(self, source: str, facts: Facts) -> None:
        self.source, self._facts = source, facts
        self.tree = ast.parse(source)
        self._bytes = source.encode()  # the columns of `ast` count bytes
        self._starts = [0, *accumulate(len(line) + 1 for line in self._bytes.split(b"\n"))]
        self.parent = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        ran = (node for node in ast.walk(self.tree) if isinstance(node, _SIMPLE) and self.ran(node))
        self.statements = sorted(ran, key=lambda node: (node.lineno, node.col_offset))
        self._roles = {statement: self._role(statement) for statement in self.statements}
        self._find_clearing_helpers()

    def ran(self, node: ast.AST) -> bool:
        return any(isinstance(part, ast.expr) and place(part) in self._facts for part in ast.walk(node))

    def tags(self, node: ast.AST | None) -> set[str]:
        return set(self._facts.get(place(node), ())) if isinstance(node, ast.expr) else set()

    def tracked(self, node: ast.AST | None) -> bool:
        """Whether autograd followed this value."""
        return bool(self.tags(node) & {"graph", "leaf"})

    def expressions(self) -> Iterator[tuple[ast.stmt, ast.expr]]:
        for statement in self.statements:
            for node in ast.walk(statement):
                if isinstance(node, ast.expr) and self.ran(node):
                    yield statement, node

    def scope(self, node: ast.AST) -> ast.AST:
        node = self.parent[node]
        return node if isinstance(node, _SCOPES) else self.scope(node)

    def beside(self, statement: ast.stmt, role: Role) -> list[ast.stmt]:
        return [other for other in self.having(role) if self.scope(other) is self.scope(statement)]

    def having(self, role: Role) -> list[ast.stmt]:
        return [statement for statement in self.statements if self._roles[statement] == role]

    def assignments(self, value: ast.expr | None, at: ast.stmt) -> list[ast.stmt]:
        """The statement that gave `value` the meaning that it has at `at`, or else each one that may have."""
        found = [other for other in self.statements if spelled(value) in map(spelled, targets(other))]
        above = [other for other in found if other.lineno < at.lineno and self.scope(other) is self.scope(at)]
        return above[-1:] or found

    def backwards_of(self, step: ast.stmt) -> list[ast.stmt]:
        """The last backward calls above a step. With two networks in one loop, the other's are not among them."""
        above = [other for other in self.beside(step, "backward") if other.lineno < step.lineno]
        if not above:
            return self.having("backward")
        start = max((other.lineno for other in self.beside(step, "step") if other.lineno < above[-1].lineno), default=0)
        return [other for other in above if other.lineno > start]

    def steps_of(self, backward: ast.stmt) -> list[ast.stmt]:
        return [step for step in self.having("step") if backward in self.backwards_of(step)]

    def steps_cleared_by(self, clearing: ast.stmt) -> list[ast.stmt]:
        steps = self.beside(clearing, "step") or self.having("step")
        owner = spelled(receiver(clearing))
        return [step for step in steps if owner and spelled(receiver(step)) == owner] or steps

    def text(self, node: Node) -> str:
        start, end = self._span(node)
        return self._bytes[start:end].decode()

    def atom(self, node: ast.expr) -> str:
        """Its text, in a form that an operator or a method can be put next to."""
        bare = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        return self.text(node) if bare else f"({self.text(node)})"

    def edited(self, edits: Iterable[Edit]) -> str:
        source = self._bytes
        for node, new in sorted(edits, key=lambda edit: self._span(edit[0]), reverse=True):
            if padding := "\n" * (self.text(node).count("\n") - new.count("\n")):
                new = f"({new}{padding})" if isinstance(node, ast.expr) else new + padding
            start, end = self._span(node)
            source = source[:start] + new.encode() + source[end:]
        return source.decode()

    def _span(self, node: Node) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._starts[node.lineno - 1] + node.col_offset, self._starts[node.end_lineno - 1] + node.end_col_offset

    def _role(self, statement: ast.stmt) -> Role | None:
        name, text = called(statement), spelled(statement)
        if name == "zero_grad" or re.match(r"[\w.\[\]]+\.grad( = |(\.data)?\.zero_\()", text):
            return "zero_grad"
        if name == "backward":
            return "backward"
        if name == "step" and "optimizer" in self.tags(receiver(statement)):  # not a scheduler or an environment
            return "step"
        if (isinstance(statement, ast.AugAssign) or name in ("add_", "sub_")) and re.search(r"\.grad\b", text):
            return "step"  # an update by hand
        if name.startswith("clip_grad_"):
            return "clip"
        if name in ("train", "eval") and "network" in self.tags(receiver(statement)) and text.endswith("()"):
            return "train" if name == "train" else "eval"
        return None

    def _find_clearing_helpers(self) -> None:
        """A call of a function that only clears gradients is a `zero_grad` too."""
        for function in ast.walk(self.tree):
            if isinstance(function, ast.FunctionDef):
                roles = {role for statement, role in self._roles.items() if self.scope(statement) is function}
                if roles - {None} == {"zero_grad"}:
                    self._roles |= {call: "zero_grad" for call in self.statements if called(call) == function.name}
