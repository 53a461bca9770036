"""Follows a value back to the operation, and the line, that made it what it is."""

import math
from collections.abc import Iterable

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Site
from gradwidget.source.calls import called_name

_UNSEEN_MAKERS = ("from_numpy", "Tensor")  # and its typed kin, such as `LongTensor`


def of_data(facts: Facts, op: Op) -> Op:
    """The operation that gave data its values and dtype, before it was sliced, batched or moved."""
    while is_a(op.name, "view", "cast", "join", "handle", "dropout") or op.name == "rewrap":
        operands = facts.flow.operands(op)
        if not operands or operands[0].dtype != op.dtype:
            break
        op = operands[0]
    return op


def of_non_finite(facts: Facts, ends: Iterable[int]) -> Op | None:
    """The first of an unbroken chain of NaN or infinite values. A mask's infinity is innocent until a loss takes it."""
    non_finite = facts.trace.non_finite
    chain = sorted(facts.flow.upstream([key for key in ends if key in non_finite], lambda op: op.id in non_finite))
    if chain and math.isinf((first := non_finite[chain[0].id]).value) and first.on_purpose and chain[0].shape:
        return next((op for op in chain if is_a(op.name, "loss") or math.isnan(non_finite[op.id].value)), chain[0])
    return chain[0] if chain else None


def site(facts: Facts, op: Op) -> Site | None:
    """Where a value was made. For one that was made out of view it is a guess, if the source allows one."""
    if op.name != "input":
        return op.place.site
    if (name := facts.names.variable(op)) and (found := facts.guess.assignment(name)):
        return _found_in_source(facts, found, op)
    use = facts.code.node_at(op.place.site) if op.place.site else None
    start = facts.code.operand_node(use) or use
    nodes = (node for node, _ in facts.routes.walk(start, op.place.stack)) if start else ()
    makers = [node for node in nodes if called_name(node).endswith(_UNSEEN_MAKERS)]
    if not makers and op.place.loads:  # the data set has returned by the time that a batch is stacked
        calls = (node for name in _UNSEEN_MAKERS for node in facts.routes.calls_of(name))
        unconverted = (node for node in calls if not facts.code.is_chained(node))
        makers = [node for node in unconverted if facts.code.site(node).function.endswith(".__getitem__")]
    return _found_in_source(facts, facts.code.site(makers[0]), op) if len(makers) == 1 else None


def _found_in_source(facts: Facts, found: Site, first_use: Op) -> Site:
    """Those makers run unseen even in a watched cell, so there the source is all that could ever show them."""
    is_watched = any(each.file == found.file for each in first_use.place.stack[-1:])
    return found._replace(guessed=not is_watched)


def called(facts: Facts, op: Op) -> str:
    """For prose: one of torch's layers by its class, and a function by its name."""
    is_layer = op.place.module is not None and op.place.is_through("forward")
    kind = facts.trace.modules[op.place.module].kind if op.place.module is not None and is_layer else ""
    return f"`{kind if kind and op.place.via.startswith((kind, 'Sequential')) else facts.names.operation(op)}`"
