"""The run showed a state that an unwatched cell left behind; the source may say which line of it did that.

A line is named only where it is the one candidate, since no line is better than a wrong one.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.source.code import called_name
from gradwidget.analysis.source.subjects import may_stand_for
from gradwidget.data.trace import Site


def freezing_line(facts: Facts, leaves: Collection[int]) -> Site | None:
    def freezes(node: ast.AST) -> bool:
        if isinstance(node, ast.Assign):
            return getattr(node.targets[0], "attr", "") == "requires_grad" and not _is_true(node.value)
        return called_name(node) == "requires_grad_" and _has_doubtful_flag(node)

    return _only_line(facts, freezes, leaves)


def grad_mode_line(facts: Facts) -> Site | None:
    """`set_grad_enabled` as a statement of its own, which unlike a `with` block has no end."""

    def switches_off(node: ast.AST) -> bool:
        call = node.value if isinstance(node, ast.Expr) else None
        return call is not None and called_name(call) == "set_grad_enabled" and _has_doubtful_flag(call)

    return _only_line(facts, switches_off)


def hooking_line(facts: Facts, leaves: Collection[int]) -> Site | None:
    return _only_line(facts, lambda node: called_name(node) == "register_hook", leaves)


def zeroing_line(facts: Facts, leaves: Collection[int]) -> Site | None:
    """An initialisation that fills a weight with zeros."""

    def zeroes(node: ast.AST) -> bool:
        name, arguments = called_name(node), getattr(node, "args", [])
        by_value = name in ("constant_", "fill_") and any(getattr(each, "value", None) == 0 for each in arguments)
        return name in ("zeros_", "zero_") or by_value

    return _only_line(facts, zeroes, leaves)


def defining_line(facts: Facts, key: int) -> Site | None:
    """Where a leaf, or the layer or the list that it is part of, was made."""
    made, name = facts.trace.leaves[key].made, facts.names.leaf(key)
    if made and made.site:
        return made.site
    while name:
        if site := facts.second_backwards.only_assignment(name):
            return site
        name = name.rpartition(".")[0] if name.count(".") > 1 else ""
    return None


def _only_line(facts: Facts, matches: Callable[[ast.AST], bool], leaves: Collection[int] = ()) -> Site | None:
    seen = {(op.place.site.file, op.place.site.line) for op in facts.timeline.ops if op.place.site}
    checked = facts.failure.place.stack[-1].file if facts.failure and facts.failure.place.stack else ""
    if leaves and facts.timeline.has_holes:  # it may have run again, unseen
        seen, checked = set(), ""
    found: dict[str, Site] = {}  # by text, so that a cell that ran twice counts once
    for node in filter(matches, _nodes(facts.code.trees())):
        site = facts.code.site(node)
        if (
            site[:2] not in seen
            and site.file != checked
            and (not leaves or may_stand_for(facts, _subject(node), leaves))
        ):
            outer = facts.code.parent(facts.code.statement(node))
            found[ast.unparse(outer if isinstance(outer, ast.For) else node)] = site
    return next(iter(found.values())) if len(found) == 1 else None


def _subject(node: ast.AST) -> ast.AST:
    """What is changed: `w` in `w.requires_grad = False`, `w.zero_()` and `nn.init.zeros_(w)`."""
    if isinstance(node, ast.Call) and called_name(node) in ("zeros_", "constant_") and node.args:
        return node.args[0]
    return getattr(node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "func", node), "value", node)


def _nodes(trees: Iterable[ast.Module]) -> Iterable[ast.AST]:
    return (node for tree in trees for node in ast.walk(tree))


def _has_doubtful_flag(call: ast.AST) -> bool:
    assert isinstance(call, ast.Call)
    return not all(map(_is_true, (*call.args, *(each.value for each in call.keywords))))


def _is_true(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is True
