"""How large the data is where it enters the weights that are trained."""

import math
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.axes import weight_behind
from gradwidget.analysis.learning.kinds import rows
from gradwidget.analysis.learning.progress import Training
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op


class Input(NamedTuple):
    layer: Op
    data: Op
    size: float  # the root mean square, of its largest column where it has columns
    column: int | None  # where some columns are large and others are not


def largest(facts: Facts, training: Training) -> Input | None:
    """Of those that no normalisation follows."""
    ops = facts.flow.in_graph(training.objectives[0].backward.roots) if training.objectives else []
    takers = {data: op for op in ops[::-1] if (data := _data_of(facts, op, training))}
    found = (_input(facts, op, data) for data, op in takers.items())
    return max(filter(None, found), key=lambda each: each.size, default=None)


def _data_of(facts: Facts, op: Op, training: Training) -> int | None:
    if not is_a(op.name, "product", "recurrent") or plain_name(op.name) == "div":
        return None
    operands = facts.flow.operands(op)
    data = next((each for each in operands[:2] if not each.requires_grad and each.value_kind == "float"), None)
    weights = (weight_behind(facts.flow, each) for each in operands)
    if data is None or not any(each and each.leaf in training.held for each in weights):
        return None
    return None if any(is_a(each.name, "norm") for each in facts.flow.within_two(op.id)) else data.id


def _input(facts: Facts, op: Op, key: int) -> Input | None:
    data, found = facts.flow.ops[key], facts.trace.statistics.get(key)
    if found is None or not found.entries or not math.isfinite(found.mean):
        return None
    columns = [math.hypot(*column) / math.sqrt(len(column)) for column in zip(*rows(found), strict=True)]
    has_columns = not is_a(op.name, "convolution") and data.shape[-1:] == (len(columns),)
    size = max(columns) if has_columns else found.root_mean_square
    stands_out = has_columns and sorted(columns)[(len(columns) - 1) // 2] < size / 10
    return Input(op, data, size, columns.index(size) if stands_out else None)
