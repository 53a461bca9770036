"""Edits that are found in any order, and made from the inside out."""

import ast
from collections.abc import Callable

from gradwidget.fixes.editor import Editor


class Plan:
    def __init__(self, edit: Editor) -> None:
        self._edit = edit
        self._actions: dict[ast.AST, list[Callable[[], object]]] = {}

    def __contains__(self, node: ast.AST) -> bool:
        return node in self._actions

    def add(self, node: ast.AST, action: Callable[[], object]) -> None:
        """The first action for a node is the one that counts."""
        self._actions.setdefault(node, [action])

    def then(self, node: ast.AST, action: Callable[[], object]) -> None:
        self._actions.setdefault(node, []).append(action)

    def carry_out(self) -> None:
        for node in sorted(self._actions, key=lambda node: -len(list(self._edit.code.ancestors(node)))):
            for action in self._actions[node]:
                action()
