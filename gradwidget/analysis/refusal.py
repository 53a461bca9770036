"""The call that PyTorch refused, with its operands, whether or not it was traced."""

from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.axes import weight_behind
from gradwidget.analysis.learning.origins import called
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Shape, Site

MOST_LINES = 4  # of a value's history


class Value(NamedTuple):
    shape: Shape
    dtype: str
    op: Op | None
    is_weight: bool
    is_from_this_step: bool = True  # else `op` is what stood in its place in a step that was traced


class Refusal(NamedTuple):
    function: str
    name: str  # for prose
    layer: int | None  # the one of torch's modules that raised
    values: list[Value]
    site: Site | None

    @property
    def data(self) -> list[Value]:
        return [each for each in self.values if not each.is_weight]

    @property
    def weight(self) -> Value | None:
        return next((each for each in self.values if each.is_weight), None)


def refusal(facts: Facts) -> Refusal | None:
    failure, op = facts.failure, facts.failed_op
    if failure is None or not failure.place.stack:
        return None
    if failure.backward:  # some losses compare the dtypes of their operands only on the way back
        losses = (each for each in facts.flow.in_graph(failure.backward.roots) if is_a(each.name, "loss"))
        op = next(
            (
                each
                for each in losses
                if len({one.dtype for one in facts.flow.operands(each) if one.value_kind == "float"}) > 1
            ),
            None,
        )
        return op and Refusal(
            op.name, called(facts, op), None, [_value(facts, each) for each in facts.flow.operands(op)], op.place.site
        )
    call, site = failure.call, failure.place.site
    layer = call.module if call else None
    name = f"`{facts.names.module(layer)}`" if layer is not None else ""
    if op is not None:
        return Refusal(
            op.name, name or called(facts, op), layer, [_value(facts, each) for each in facts.flow.operands(op)], site
        )
    earlier = [
        each
        for each in facts.timeline.ops
        if each.place.stack == failure.place.stack and (layer is None or each.place.module == layer)
    ]
    alike = [
        _value(facts, each)._replace(is_from_this_step=False)
        for each in facts.flow.operands(earlier[-1] if earlier else None)
    ]
    function = earlier[-1].name if earlier else call.function if call else ""
    if call is None:
        return Refusal(function, f"`{facts.code.expression(site)}`", None, alike, site)
    values = []
    for at, each in enumerate(call.operands):
        known = facts.trace.ops.get(each.op or 0)
        values.append(
            Value(
                each.shape,
                each.dtype,
                known or (alike[at].op if at < len(alike) else None),
                each.is_parameter,
                bool(known),
            )
        )
    return Refusal(function, name or f"`{function}`", layer, values, site)


def _value(facts: Facts, op: Op) -> Value:
    leaf = weight_behind(facts.flow, op)
    is_weight = leaf is not None and (leaf.requires_grad or facts.trace.leaves[leaf.leaf or 0].is_parameter)
    return Value(op.shape, op.dtype, op, is_weight)


def message(facts: Facts) -> str:
    """The first sentence of PyTorch's own words."""
    return (facts.failure.message if facts.failure else "").partition("\n")[0].partition(". ")[0].rstrip(". ")[:200]


def shape_history(facts: Facts, op: Op | None) -> list[Op]:
    """The operations that gave a value its shape, the latest first."""
    found = []
    while op is not None and op.leaf is None:
        operands = [each for each in facts.flow.operands(op) if each.shape]
        alike = next((each for each in operands if each.shape == op.shape and not is_a(op.name, "layer")), None)
        if alike is None:
            found.append(op)
        op = alike or (operands[0] if operands and len(found) < 4 * MOST_LINES else None)
    return found
