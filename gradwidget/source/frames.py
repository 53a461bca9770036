"""Where events of the run stand in the source, relative to each other: in one block, or inside one loop."""

import ast
from functools import cache

from gradwidget.source.code import Code
from gradwidget.source.routes import Stack

_REPEATING = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Frames:
    def __init__(self, code: Code) -> None:
        self._code = code
        # Thousands of operations share a few stacks.
        self.node_in, self.statements, self.loops = cache(self._node_in), cache(self._statements), cache(self._loops)

    def _node_in(self, stack: Stack, outer: ast.AST) -> ast.AST | None:
        """What was running inside a piece of source, at the moment of this stack."""
        nodes = filter(None, map(self._code.node_at, stack))
        return next((node for node in nodes if node is outer or outer in self._code.ancestors(node)), None)

    def statement_in(self, stack: Stack, block: list[ast.stmt]) -> ast.stmt | None:
        return next((each for _, each in self.statements(stack) if each in block), None)

    def _statements(self, stack: Stack) -> list[tuple[Stack, ast.stmt]]:
        """Every statement that was running, innermost first, each with the frames that called its function."""
        found = []
        for depth, site in enumerate(stack):
            node = self._code.node_at(site)
            for each in (node, *self._code.ancestors(node)) if node else ():
                if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                    break
                if isinstance(each, ast.stmt):
                    found.append((stack[depth + 1 :], each))
        return found

    def side_by_side(self, first: Stack, *others: Stack) -> list[ast.stmt]:
        """A statement for each of these events, in the innermost block that holds them all. Empty if none does."""
        around = [self.statements(stack) for stack in others]
        for callers, statement in self.statements(first):
            block = self._code.block(statement)
            found = [next((one for at, one in each if at == callers and one in block), None) for each in around]
            if all(found):
                return [statement, *filter(None, found)]
        return []

    def _loops(self, stack: Stack) -> list[ast.AST]:
        """The loops and comprehensions that were running, in any frame, innermost first."""
        found: dict[ast.AST, None] = {}
        for node in filter(None, map(self._code.node_at, stack)):
            scope = self._code.scope(node)
            around = (each for each in self._code.ancestors(node) if isinstance(each, _REPEATING))
            found |= dict.fromkeys(each for each in around if self._code.scope(each) is scope)
        return list(found)
