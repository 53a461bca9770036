"""Follows each axis through the operations, so that equal sizes never have to stand in for equal meanings."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gradwidget.analysis.graph.dataflow import TENSORS, Dataflow
from gradwidget.analysis.learning.factors import Axis, Factors, Layout, size_of
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op


class SequenceAxes(NamedTuple):
    """How a recurrent or attention layer read its input."""

    time: Axis
    batch: Axis


class Axes:
    """Where an operation is not understood, its result gets new axes, of which nothing is claimed."""

    def __init__(self, flow: Dataflow) -> None:
        self._flow, self.factors = flow, Factors()
        self._layouts: dict[int, Layout] = {}

    def of(self, op: Op) -> Layout:
        if op.id not in self._layouts:
            for each in sorted(self._sources(op)):
                layout = self._follow(each) if each.leaf is None and all(each.shape) else None
                is_sound = layout is not None and tuple(map(size_of, layout)) == each.shape
                self._layouts[each.id] = layout if layout is not None and is_sound else self._new(each)
        return self._layouts[op.id]

    def is_batch(self, axis: Axis) -> bool:
        """Whether its samples were collated by a DataLoader or drawn at random."""
        return len(axis) == 1 and self.factors.roles(axis) == {"batch"}

    def features(self, op: Op) -> int | None:
        """The position of the axis that the latest layer wrote its outputs along."""
        found = [
            (factor.id, at) for at, axis in enumerate(self.of(op)) for factor in axis if self._is_output((factor,))
        ]
        return max(found)[1] if found else None

    def holds_features(self, axis: Axis) -> bool:
        return any(self._is_output((factor,)) for factor in self.factors.wholes(axis))

    def read_by(self, op: Op) -> SequenceAxes | None:
        operands = self._operands(op)
        is_attention = is_a(op.name, "attention")
        if not (is_attention or is_a(op.name, "recurrent")) or len(operands) < 2 or operands[1].value_kind != "float":
            return None  # a packed sequence has its sizes as the second operand
        *leading, _ = self.of(operands[is_attention])
        if len(leading) == 2 and op.argument("batch_first"):
            leading.reverse()
        return SequenceAxes(leading[0], leading[1] if len(leading) > 1 else ()) if leading else None

    def _is_output(self, axis: Axis) -> bool:
        return self.factors.roles(axis) == {"features"}

    def _sources(self, op: Op) -> list[Op]:
        found, waiting = {op.id: op}, [op]
        while waiting:
            current = waiting.pop()
            for each in self._operands(current) if current.leaf is None else ():
                if each.id not in found and each.id not in self._layouts:
                    found[each.id] = each
                    waiting.append(each)
        return list(found.values())

    def _operands(self, op: Op) -> list[Op]:
        return [each for each in self._flow.operands(op) if each.value_kind in TENSORS]

    def _new(self, op: Op) -> Layout:
        return tuple(self.factors.new(size, ["batch"] if op.name == "randperm" else []) for size in op.shape)

    def _follow(self, op: Op) -> Layout | None:
        operands, name = self._operands(op), plain_name(op.name)
        if not operands or not all(math.prod(each.shape) for each in operands):
            return None
        layouts = [self._layouts[each.id] for each in operands]
        first = layouts[0]
        if is_a(name, "reshape"):
            return self.factors.reshaped(first, op) if math.prod(operands[0].shape) == math.prod(op.shape) else None
        if is_a(name, "reorder"):
            order = _order(op, len(first))
            return tuple(first[at] for at in order) if order else None
        if op.name == "__getitem__":
            return self._indexed(op, operands, layouts)
        if (is_a(name, "reduction") and len(operands) == 1) or name in ("select", "unbind"):
            return _reduced(op, first)
        if name == "stack":
            at = op.argument("dim", 0) % len(op.shape)
            shared = self._broadcast(layouts, operands[0].shape)
            added = self.factors.new(op.shape[at], ["batch"] if op.place.loads else [])
            return (*shared[:at], added, *shared[at:])
        if is_a(name, "product", "recurrent", "attention", "lookup") and not is_a(name, "scale"):
            return self._through_layer(op, operands, layouts)
        if is_a(name, "norm", "loss") or op.writes:
            layouts = layouts[:1]
        if max(map(len, layouts)) == len(op.shape):
            return self._broadcast(layouts, op.shape)
        return None

    def _broadcast(self, layouts: Sequence[Layout], shape: Sequence[int]) -> Layout:
        axes = []
        for at, size in enumerate(shape):
            aligned = [each[at - len(shape)] for each in layouts if len(each) >= len(shape) - at]
            fitting = sorted((axis for axis in aligned if size_of(axis) == size), key=len, reverse=True)
            for other in fitting[1:]:
                self.factors.equate(fitting[0], other)
            axes.append(fitting[0] if fitting else self.factors.resized(aligned[0] if aligned else (), size))
        return tuple(axes)

    def _through_layer(self, op: Op, operands: list[Op], layouts: list[Layout]) -> Layout | None:
        name, first = plain_name(op.name), layouts[0]
        outputs = self.factors.new(op.shape[-1], ["features"]) if op.shape else ()
        if is_a(name, "recurrent"):
            is_state = (before := self._flow.ops.get(op.id - 1)) and (before.name, before.inputs) == (
                op.name,
                op.inputs,
            )
            read = self.read_by(op)
            if not is_state:
                return (*first[:-1], outputs)
            return (self.factors.new(op.shape[0]), read.batch, outputs) if read else None
        if name == "linear" or is_a(name, "attention"):
            return (*first[:-1], outputs)
        if is_a(name, "lookup"):
            return (*layouts[operands[0].value_kind != "int"], outputs)
        if is_a(name, "convolution") and len(op.shape) == len(operands[1].shape):
            return first[0], self.factors.new(op.shape[1], ["features"]), *self._broadcast([first[2:]], op.shape[2:])
        if name == "einsum":
            return _summed_by_letter(dict(op.arguments).get(0), layouts)
        if name in ("matmul", "mm", "bmm", "mv") and len(layouts) == 2 and len(first) > 1:
            second = layouts[1]
            if len(second) == 1:
                return first[:-1]
            columns = outputs if weight_behind(self._flow, operands[1]) else second[-1]
            return *self._broadcast([first[:-2], second[:-2]], op.shape[:-2]), first[-2], columns
        return None

    def _indexed(self, op: Op, operands: list[Op], layouts: list[Layout]) -> Layout | None:
        index, source = list(op.argument("index", ())), list(layouts[0])
        skipped = len(source) - sum(part not in (None, "...") for part in index)
        at = index.index("...") if "..." in index else len(index)
        index[at : at + 1] = [":"] * skipped
        if skipped < 0 or sum(part in ("tensor", "list") for part in index) > 1:
            return None
        axes: list[Axis] = []
        for part in index:
            axis = () if part is None else source.pop(0)
            if part == "tensor" and len(operands) == 2 and operands[1].value_kind == "int":
                is_table = operands[0].leaf is not None
                is_drawn = not axes and not is_table and len(layouts[1]) == 1 and operands[1].name == "randint"
                axes += [self.factors.new(op.shape[0], ["batch"])] if is_drawn else layouts[1]
            elif not isinstance(part, int) and len(axes) < len(op.shape):
                axes.append(self.factors.resized(axis, op.shape[len(axes)]))
        return tuple(axes)


def weight_behind(flow: Dataflow, op: Op) -> Op | None:
    """The leaf that a value is, or is a view or a cast of."""
    while op.leaf is None and is_a(op.name, "view", "cast") and (operands := flow.operands(op)):
        op = operands[0]
    return op if op.leaf is not None else None


def _order(op: Op, rank: int) -> list[int] | None:
    name, order = plain_name(op.name), list(range(rank))
    given: Sequence[Any] = op.argument("dims") or [value for _, value in op.arguments]
    if name == "t":
        return order[::-1]
    if rank < 2 or not all(isinstance(each, int) for each in given):
        return None
    positions = [each % rank for each in given or (-2, -1)]
    if name == "permute":
        return positions
    first, second = positions[:2]
    if name in ("movedim", "moveaxis"):
        order.insert(second, order.pop(first))
    else:
        order[first], order[second] = second, first
    return order


def _reduced(op: Op, layout: Layout) -> Layout | None:
    given = op.argument("dim", 0 if op.name == "unbind" else None)
    if not layout or not isinstance(given, (int, tuple)):
        return None
    gone = {each % len(layout) for each in (given if isinstance(given, tuple) else [given])}
    keeps = len(op.shape) == len(layout)
    return tuple(() if at in gone else axis for at, axis in enumerate(layout) if keeps or at not in gone)


def _summed_by_letter(equation: object, layouts: list[Layout]) -> Layout | None:
    if not isinstance(equation, str) or "." in equation or "->" not in equation:
        return None
    inputs, output = equation.replace(" ", "").split("->")
    letters = zip(inputs.split(","), layouts, strict=False)
    named = {letter: axis for term, layout in list(letters)[::-1] for letter, axis in zip(term, layout, strict=False)}
    return tuple(named.get(letter, ()) for letter in output)
