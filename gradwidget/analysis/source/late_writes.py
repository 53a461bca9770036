"""The line that overwrote a saved tensor in a step that was not traced."""

from __future__ import annotations

import ast
from collections.abc import Collection

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.source.code import called_name
from gradwidget.analysis.source.subjects import may_stand_for
from gradwidget.data.trace import BackwardPass, Site

_HARMLESS = ("requires_grad_", "detach_", "clip_grad_norm_", "clip_grad_value_", "unscale_")


def line(facts: Facts, backward: BackwardPass, leaves: Collection[int]) -> Site | None:
    """`leaves` are those that hold the tensor's memory, if any do."""
    code, novelty = facts.code, facts.novelty
    calls = [node for site in backward.place.stack if (node := code.node_at(site))]
    ends = {code.scope(node): node.lineno for node in calls}
    own_names = {facts.names.leaf(key).rpartition(".")[2] for key in leaves}

    def is_suspect(node: ast.AST) -> bool:
        target = _written_by(node)
        if target is None or code.site(node).line > ends.get(code.scope(node), code.site(node).line):
            return False
        while isinstance(target, ast.Subscript):
            target = target.value
        if not leaves:
            return ast.unparse(target) in novelty.tensor_variables
        # `+=` and `x[i] =` also work on numbers and lists, so there the name must be the leaf's own.
        is_tensor = isinstance(node, ast.Call) or ast.unparse(target).rpartition(".")[2] in own_names
        return is_tensor and may_stand_for(facts, target, leaves)

    found = novelty.only(filter(is_suspect, novelty.nodes_before(backward)))
    return code.site(found) if found else None


def _written_by(node: ast.AST) -> ast.AST | None:
    if isinstance(node, ast.AugAssign):
        return node.target
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return node
    if not isinstance(node, ast.Call):
        return None
    name = called_name(node)
    if any(each.arg == "inplace" and getattr(each.value, "value", None) is True for each in node.keywords):
        return node.args[0] if node.args else None
    is_in_place = name.endswith("_") and not name.startswith("_") and name not in _HARMLESS
    if is_in_place and isinstance(node.func, ast.Attribute):
        is_function = ast.unparse(node.func.value).partition(".")[0] in ("torch", "F", "nn")
        return node.args[0] if is_function and node.args else node.func.value
    return None
