"""Finds the place where the user wrote a learning rate whose value the run has shown."""

import ast
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.progress import Training
from gradwidget.source.calls import last_name

_ARITHMETIC: dict[type, Callable[..., float]] = {ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: math.pow}
_RATE = re.compile(r"(?i)(^|[^a-z])lr($|[^a-z])|learning.?rate")


def written(facts: Facts, training: Training, rate: float) -> ast.expr | None:
    """The one number with that value which reaches the optimizer or, failing that, is named as a rate."""
    code, optimizer = facts.code, facts.trace.optimizers.get(training.optimizer or 0)
    place = (optimizer.made if optimizer else training.updates[0].place) or training.updates[0].place
    start = code.node_at(place.site) if place.site else None
    if optimizer and isinstance(start, ast.Call):
        given = [*start.args[1:2], *(each.value for each in start.keywords if each.arg == "lr")]
        start = given[0] if given and place.is_through(optimizer.kind) else None
    tolerance = 0.05 if optimizer and optimizer.is_scheduled else 1e-9  # a schedule may just miss its peak

    def has_the_value(node: ast.AST) -> bool:
        return (value := _number(node)) is not None and math.isclose(value, rate, rel_tol=tolerance)

    reached = [node for node, _ in (facts.routes.walk(start, place.stack) if start else ()) if has_the_value(node)]
    numbers = (node for tree in code.trees() for node in ast.walk(tree) if has_the_value(node))
    given_as = last_name(start) if isinstance(start, ast.Attribute) else None
    named = [node for node in numbers if _RATE.search(name := _name_of(facts, node)) or name == given_as]
    found = reached if len(reached) == 1 else [each for each in reached if each in named] or named
    # In `2 * lr`, the number is only a part of the rate. In a hand-written update, it multiplies the gradient.
    is_whole = len(found) == 1 and not (optimizer and isinstance(code.parent(found[0]), ast.BinOp))
    return found[0] if is_whole and isinstance(found[0], ast.expr) else None


def _number(node: ast.AST) -> float | None:
    """Its value, if it is a number or a product, quotient or power of numbers."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            with suppress(ArithmeticError, TypeError, ValueError):
                return float(_ARITHMETIC[type(op)](_number(left), _number(right)))
        case ast.UnaryOp(ast.USub(), operand) if size := _number(operand):
            return -size
    return None


def _name_of(facts: Facts, node: ast.AST) -> str:
    match holder := facts.code.parent(node):
        case ast.keyword(arg="default"):
            return " ".join(map(ast.unparse, getattr(facts.code.parent(holder), "args", ())))
        case ast.keyword():
            return holder.arg or ""
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return last_name(target)
        case ast.Dict() if node in holder.values:
            return str(getattr(holder.keys[holder.values.index(node)], "value", ""))
        case ast.arguments() if node in holder.defaults:
            return holder.args[holder.defaults.index(node) - len(holder.defaults)].arg
    return ""
