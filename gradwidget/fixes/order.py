"""Moves of statements, made only where every name still means what it meant."""

import ast
from collections.abc import Iterable

from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name, last_name
from gradwidget.source.code import text
from gradwidget.source.routes import Stack


def reads(*nodes: ast.AST) -> set[str]:
    """Variables, and attributes such as `self.state`."""
    return _names(nodes, ast.Load) | {text(each.target) for each in nodes if isinstance(each, ast.AugAssign)}


def binds(*nodes: ast.AST) -> set[str]:
    return _names(nodes, ast.Store)


def uses_of(name: str, *nodes: ast.AST) -> list[ast.expr]:
    """The places where a variable or an attribute is read, in the order of the source."""
    found = [each for each in _references(nodes, ast.Load) if text(each) == name]
    return sorted(found, key=lambda each: (each.lineno, each.col_offset))


def side_by_side(edit: Editor, *stacks: Stack) -> list[ast.stmt]:
    """A different statement of one block for each of these events."""
    statements = need(edit.frames.side_by_side(*stacks))
    need(len(set(statements)) == len(statements))
    return statements


def between(edit: Editor, one: ast.stmt, other: ast.stmt) -> list[ast.stmt]:
    block = edit.block(one)
    need(other in block)
    first, last = sorted((block.index(one), block.index(other)))
    return block[first + 1 : last]


def after(edit: Editor, statement: ast.stmt) -> list[ast.stmt]:
    block = edit.block(statement)
    return block[block.index(statement) + 1 :]


def precedes(one: ast.stmt | ast.expr, other: ast.stmt | ast.expr) -> bool:
    return (one.end_lineno or 0, one.end_col_offset or 0) <= (other.lineno, other.col_offset)


def move(edit: Editor, statement: ast.stmt, anchor: ast.stmt, below: bool) -> None:
    """Within one block, to just above or just below the anchor."""
    passed = between(edit, statement, anchor) + [anchor] * (below == precedes(statement, anchor))
    need(binds(*passed).isdisjoint(reads(statement) | binds(statement)) and binds(statement).isdisjoint(reads(*passed)))
    (edit.move_after if below else edit.move_before)(statement, anchor)


def _names(nodes: Iterable[ast.AST], context: type) -> set[str]:
    return set(map(text, _references(nodes, context)))


def _own_variables(comprehension: ast.AST) -> list[ast.Name]:
    """The mentions of a comprehension's loop variables, which mean nothing outside it."""
    targets = (each.target for each in getattr(comprehension, "generators", ()))
    own = {each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)}
    return [each for each in ast.walk(comprehension) if isinstance(each, ast.Name) and each.id in own]


def _references(nodes: Iterable[ast.AST], context: type) -> list[ast.expr]:
    every = [each for node in nodes for each in ast.walk(node)]
    comprehensions = [each for each in every if hasattr(each, "generators")]
    private = {name for each in comprehensions for name in _own_variables(each)}
    every = [each for each in every if each not in private]
    return [each for each in every if isinstance(each, (ast.Name, ast.Attribute)) and isinstance(each.ctx, context)]


def is_emptied(edit: Editor, name: str) -> bool:
    """Whether a list is cleared or made anew somewhere, and so does not grow for good."""
    last = name.rpartition(".")[2]
    stores = [each for each in edit.facts.routes.stores_to(name) if each.replaces]
    nodes = [node for tree in edit.code.trees() for node in ast.walk(tree)]
    clearing = [each for each in nodes if isinstance(each, ast.Delete) or called_name(each) == "clear"]
    is_local = any(not each.owner and not isinstance(edit.code.scope(each.statement), ast.Module) for each in stores)
    is_cleared = any(last_name(part) == last for each in clearing for part in ast.walk(each))
    lines = {(each.statement.lineno, text(each.statement)) for each in stores}  # a cell that ran twice counts once
    return is_cleared or is_local or len(lines) > 1 or any(edit.loops(each.statement) for each in stores)
