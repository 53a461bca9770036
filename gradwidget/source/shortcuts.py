"""Finds the ways in which a cell silences an error of autograd without mending it."""

import ast
import re


def used_in(code: ast.AST) -> set[str]:
    """The word "data" for a write through `.data`, and each keyword that is given a value other than False or None."""
    nodes = list(ast.walk(code))
    given = (
        each for each in nodes if isinstance(each, ast.keyword) and ast.unparse(each.value) not in ("False", "None")
    )
    return {each.arg or "" for each in given} - {"data"} | (
        {"data"} if any(map(_writes_through_data, nodes)) else set()
    )


def _writes_through_data(node: ast.AST) -> bool:
    """As in `w.data += 1`, `w.data[0] = 1` and `w.data.add_(1)`. Reading it, as for a print, hides nothing."""
    if not isinstance(node, ast.Attribute | ast.Subscript):
        return False
    is_in_place = isinstance(node, ast.Attribute) and node.attr.endswith("_") and not node.attr.endswith("__")
    path = ast.unparse(node)
    return (is_in_place or isinstance(node.ctx, ast.Store)) and bool(re.search(r"(?<!^self)\.data\b", path))
