"""Whether a value holds scores, probabilities or log-probabilities, going by the operation that made it."""

from typing import Literal, NamedTuple

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op, Statistics

Function = Literal["softmax", "sigmoid", "relu", "log_softmax", "log_sigmoid", "layer", "unknown"]
_FUNCTIONS: dict[str, Function] = {
    "softmax": "softmax",
    "sigmoid": "sigmoid",
    "relu": "relu",
    "relu6": "relu",
    "log_softmax": "log_softmax",
    "log_sigmoid": "log_sigmoid",
}
_LOGARITHMS: dict[Function, Function] = {"softmax": "log_softmax", "sigmoid": "log_sigmoid"}


class Maker(NamedTuple):
    """What gave a value its kind, whether it was called or written out as a formula."""

    function: Function
    op: Op
    scores: Op | None = None  # what that function was applied to
    along: Op | None = None  # the operation whose `dim` a softmax runs along

    @property
    def is_log_probability(self) -> bool:
        return self.function in _LOGARITHMS.values()


class Kinds:
    def __init__(self, flow: Dataflow) -> None:
        self._flow = flow

    def unwrapped(self, op: Op) -> Op:
        """The value before any operations that only change its shape or dtype, or pick some of its entries."""
        while op.leaf is None and is_a(op.name, "view", "cast", "dropout") and (operands := self._flow.operands(op)):
            op = operands[0]
        return op

    def maker(self, value: Op) -> Maker:
        op = self.unwrapped(value)
        name, operands = plain_name(op.name), self._flow.operands(op)
        if not operands:
            return Maker("unknown", op)
        if name in _FUNCTIONS:
            return Maker(_FUNCTIONS[name], op, operands[0], op)
        if name == "log":
            inner = self.maker(self._before_guards(operands[0]))
            return inner._replace(function=_LOGARITHMS.get(inner.function, "unknown"), op=op)
        if name == "sub" and len(operands) == 2 and (total := self.unwrapped(operands[1])).name == "logsumexp":
            return Maker("log_softmax", op, operands[0], total)
        if name in ("div", "reciprocal"):
            return self._quotient(op, operands)
        terms = [op, *operands] if name == "add" else [op]
        is_layer = any(is_a(each.name, "product") and not is_a(each.name, "scale") for each in terms)
        return Maker("layer" if is_layer else "unknown", op)

    def _before_guards(self, op: Op) -> Op:
        """Before what is done to a probability on its way into `log`: a small constant, a clamp, `1 - p`, a pick."""
        while True:
            operands = self._flow.operands(op := self.unwrapped(op))
            is_guard = len(operands) == 1 and (is_a(op.name, "sum") or plain_name(op.name) in ("clamp", "clip"))
            if not is_guard and not (operands and op.name == "gather"):
                return op
            op = operands[0]

    def _quotient(self, op: Op, operands: list[Op]) -> Maker:
        top, bottom = operands[0], self.unwrapped(operands[-1])
        parts = self._flow.operands(bottom)
        if len(operands) == 2 and bottom.name == "sum" and parts:
            if (inner := self.maker(top)).function == "softmax":  # `Categorical` divides by the sum once more
                return inner
            if top.name == parts[0].name == "exp":
                return Maker("softmax", op, next(iter(self._flow.operands(top)), None), bottom)
        is_inverse = len(operands) == 1 and ("rdiv" in op.name or op.name == "reciprocal")
        if is_inverse and plain_name(bottom.name) == "add" and [each.name for each in parts] == ["exp"]:
            return Maker("sigmoid", op, next(iter(self._flow.operands(parts[0])), None))
        return Maker("unknown", op)


def rows(found: Statistics) -> list[list[float]]:
    return [list(found.entries[at : at + found.columns]) for at in range(0, len(found.entries), found.columns)]


def rows_sum_to_one(found: Statistics | None) -> bool:
    """Along the last axis. The tolerance is that of half precision."""
    return bool(found and found.columns > 1 and found.minimum >= 0 and all(abs(sum(r) - 1) < 0.02 for r in rows(found)))
