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
    return max(filter(None, (_input(facts, op, training) for op in ops)), key=lambda each: each.size, default=None)


def _input(facts: Facts, op: Op, training: Training) -> Input | None:
    operands = facts.flow.operands(op)
    weights = (weight_behind(facts.flow, each) for each in operands)
    is_a_layer = is_a(op.name, "product", "recurrent") and plain_name(op.name) != "div"
    if not is_a_layer or not any(each and each.leaf in training.held for each in weights):
        return None
    data = next((each for each in operands[:2] if not each.requires_grad and each.value_kind == "float"), None)
    found = facts.trace.statistics.get(data.id) if data else None
    is_normalised = any(is_a(each.name, "norm") for each in facts.flow.within_two(op.id))
    if data is None or found is None or not found.entries or is_normalised or not math.isfinite(found.mean):
        return None
    columns = [math.hypot(*column) / math.sqrt(len(column)) for column in zip(*rows(found), strict=True)]
    has_columns = not is_a(op.name, "convolution") and data.shape[-1:] == (len(columns),)
    size = max(columns) if has_columns else found.root_mean_square
    stands_out = has_columns and sorted(columns)[(len(columns) - 1) // 2] < size / 10
    return Input(op, data, size, columns.index(size) if stands_out else None)
