"""A fault that starts in an untraced step usually comes from a line that no traced step ran. This finds such lines.

A line is named only where it is the one candidate, since no line is better than a wrong one.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cached_property

from gradwidget.analysis.source.code import Code, called_name, own_nodes
from gradwidget.data.trace import BackwardPass, Site, Trace


class Novelty:
    def __init__(self, trace: Trace, code: Code) -> None:
        self._trace, self._code = trace, code

    def has_run(self, node: ast.AST) -> bool:
        """Whether the log has an operation from this very expression, or from a function that it called."""
        return node in self._ran

    def is_new(self, statement: ast.AST) -> bool:
        return self._ran.isdisjoint(ast.walk(statement))

    def only(self, nodes: Iterable[ast.AST]) -> ast.AST | None:
        """The innermost of these that have not run, if they are all in one statement."""
        new = [node for node in nodes if not self.has_run(node)]
        if len({self._code.statement(node) for node in new}) != 1:
            return None
        return min(new, key=lambda node: self._code.site(node).end_column)

    def nodes_before(self, backward: BackwardPass) -> list[ast.AST]:
        """The code that is at work in a step: the cells and functions of a traced one, and those that they name."""
        code, passes = self._code, self._trace.passes
        same = [at for at, each in enumerate(passes) if each.traced and each.place.site == backward.place.site]
        start, end = (passes[same[-1] - 1].id if same[-1] else 0, passes[same[-1]].id) if same else (0, 0)
        sites = {site for op in self._trace.ops.values() if start < op.id < end for site in op.place.stack}
        scopes = {code.scope(node) for site in (*sites, *backward.place.stack) if (node := code.node_at(site))}
        called = {called_name(node) for scope in scopes for node in own_nodes(scope) if not self.has_run(node)}
        functions = (node for tree in code.trees() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        scopes |= {function for function in functions if function.name in called}
        return [node for scope in scopes for node in own_nodes(scope)]

    @cached_property
    def tensor_variables(self) -> set[str]:
        return {self._code.assigned(site) for site in self._sites} - {""}

    @cached_property
    def _sites(self) -> set[Site]:
        stacks = {op.place.stack for op in self._trace.ops.values() if op.name != "input"}
        return {site for stack in stacks for site in stack}

    @cached_property
    def _ran(self) -> set[ast.AST | None]:
        return {self._code.node_at(site) for site in self._sites}
