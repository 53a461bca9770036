"""Takes a loss apart into its terms, and recognises those that compare a prediction with a target."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.learning.kinds import Kinds
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op, Trace

Measure = Literal["classes", "binary", "labels times log", "squared", "absolute", "other"]
_MEASURES: dict[str, Measure] = {
    "cross_entropy": "classes",
    "nll_loss": "classes",
    "binary_cross_entropy": "binary",
    "binary_cross_entropy_with_logits": "binary",
    "mse_loss": "squared",
    "l1_loss": "absolute",
}
MOST_TERMS = 200  # a loop that sums one for each time step repeats itself long before that
MOST_LINES = 12


class Summand(NamedTuple):
    """The loss holds the mean of `op` this many times. The factor is 0 where not even its sign is known."""

    op: Op
    factor: float = 1.0
    is_exact: bool = True  # else only the factor's sign is
    negation: Op | None = None  # the operation that made the factor negative
    is_subtracted: bool = False  # it is part of something that has a minus before it, whatever its own sign
    is_weighted: bool = False  # by a tensor of data, such as a mask or rewards

    def times(self, op: Op, number: float, by: Op) -> "Summand":
        negation = self.negation if number > 0 else None if self.negation else by
        return self._replace(
            op=op, factor=self.factor * number, negation=negation, is_subtracted=self.is_subtracted or number < 0
        )


class Criterion(NamedTuple):
    """A term that measures how wrong a prediction is."""

    term: Summand
    measure: Measure
    prediction: Op
    target: Op
    sense: int = 1  # -1 for a log-probability, which is the better the larger it is

    @property
    def op(self) -> Op:
        return self.term.op

    @property
    def factor(self) -> float:
        """Positive where a lower loss means a better prediction."""
        return self.term.factor * self.sense


@dataclass(frozen=True)
class Objective:
    backward: BackwardPass
    criteria: list[Criterion]
    others: list[Summand]


class Objectives:
    def __init__(self, trace: Trace, flow: Dataflow, timeline: Timeline, kinds: Kinds) -> None:
        self._trace, self._flow, self._timeline, self._kinds = trace, flow, timeline, kinds
        self._known: dict[BackwardPass, Objective] = {}

    @cached_property
    def first_of_each_line(self) -> list[Objective]:
        firsts = (next((each for each in group if each.roots), None) for group in self._timeline.by_line[:MOST_LINES])
        return [self.of(each) for each in firsts if each and each.accumulates and each.roots[0] in self._flow.ops]

    @property
    def criteria(self) -> list[tuple[BackwardPass, Criterion]]:
        """One for each line that computes one."""
        found = {
            (each.op.place.stack, each.op.name): (objective.backward, each)
            for objective in self.first_of_each_line[::-1]
            for each in objective.criteria[::-1]
        }
        return sorted(found.values(), key=lambda pair: pair[1].op.id)

    def of(self, backward: BackwardPass) -> Objective:
        if backward not in self._known:
            objective = self._known[backward] = Objective(backward, [], [])
            waiting = [Summand(self._flow.ops[key]) for key in backward.roots if key in self._flow.ops]
            for _ in range(10 * MOST_TERMS):
                if not waiting or len(objective.criteria) + len(objective.others) > MOST_TERMS:
                    break
                term = waiting.pop()
                if criterion := self.criterion(term):
                    objective.criteria.append(criterion)
                elif parts := self._parts(term):
                    waiting += parts[::-1]
                else:
                    objective.others.append(term)
            objective.others.extend(waiting)
        return self._known[backward]

    def divisor(self, passes: list[BackwardPass], count: int) -> float:
        """What the user's loss was divided by, where each update takes `count` of these passes."""
        if count < 2 or not passes:
            return 1
        for op in self._last_steps(passes[0]):
            (part,), operands = self._parts(Summand(op)) or [Summand(op)], self._flow.operands(op)
            if op.place.is_through("GradScaler"):
                continue
            if len(operands) == 1 and math.isclose(part.factor * count, 1, rel_tol=0.3):
                return 1 / part.factor
            # Hugging Face's losses divide by the number of targets in all the passes together.
            shared = {
                _unclamped(each)
                for other in passes[1:2]
                for one in self._last_steps(other)
                for each in self._flow.operands(one)
            }
            if len(operands) == 2 and _unclamped(operands[1]) in shared and plain_name(op.name) == "div":
                return count
        return 1

    def _last_steps(self, backward: BackwardPass) -> list[Op]:
        """What was done to the loss once it was one number."""
        found = self._flow.upstream(backward.roots, lambda op: op.requires_grad and _count(op) == 1)
        return sorted((op for op in found if is_a(op.name, "scale")), reverse=True)

    def is_fixed(self, target: Op) -> bool:
        """Whether no weight had a part in it, as one has in an action that a policy drew."""
        return not self._flow.depends(target.id)

    def depends_on_a_cut(self, value: int) -> bool:
        """As a loss does whose targets or actions the model itself has made."""
        return bool(self._flow.lost.get(value))

    def criterion(self, term: Summand) -> Criterion | None:
        op = term.op
        name, operands = plain_name(op.name), self._flow.operands(op)
        if is_a(name, "loss") and len(operands) > 1:
            prediction, target, measure = operands[0], operands[1], _MEASURES.get(name, "other")
            if is_a(name, "symmetric") and target.requires_grad and not prediction.requires_grad:
                prediction, target = target, prediction
            if op.argument("reduction") == "sum" or op.argument("size_average") is False:
                classes = math.prod(prediction.shape[1:2]) if measure == "classes" else 1
                term = term.times(op, _count(prediction) / (classes or 1), op)
            has_weights = len(operands) > 2
            return Criterion(term._replace(is_exact=term.is_exact and not has_weights), measure, prediction, target)
        if operands and (is_square(op) or name == "abs"):
            difference = self._kinds.unwrapped(operands[0])
            if plain_name(difference.name) == "sub" and (pair := self._model_and_data(difference)):
                return Criterion(term, "absolute" if name == "abs" else "squared", *pair)
        return self._log_probability(term)

    def _log_probability(self, term: Summand) -> Criterion | None:
        op, name = term.op, plain_name(term.op.name)
        if name == "log" and (operands := self._flow.operands(op)):
            picked = operands[0]
            while not _picks(picked) and is_a(picked.name, "view", "sum") and len(picked.inputs) == 1:
                picked = self._flow.ops.get(picked.inputs[0], op)
            is_logarithm = _picks(picked) and self._kinds.maker(op).is_log_probability
            return Criterion(term, "classes", *self._ends(picked), -1) if is_logarithm else None
        if _picks(op) and self._kinds.maker(self._ends(op)[0]).is_log_probability:
            return Criterion(term, "classes", *self._ends(op), -1)
        if name == "mul" and (pair := self._model_and_data(op)) and self._kinds.maker(pair[0]).is_log_probability:
            found = self._trace.statistics.get(pair[1].id)
            is_picked = any(map(_picks, self._flow.upstream([pair[0].id], lambda each: is_a(each.name, "view"))))
            if found and found.minimum >= 0 and found.maximum <= 1 and not is_picked:
                return Criterion(term, "labels times log", *pair, -1)
        return None

    def _ends(self, op: Op) -> tuple[Op, Op]:
        operands = self._flow.operands(op) or [op]
        return operands[0], operands[-1]

    def _model_and_data(self, op: Op) -> tuple[Op, Op] | None:
        operands = sorted(self._flow.operands(op), key=lambda each: not each.requires_grad)
        is_pair = [each.requires_grad for each in operands] == [True, False] and operands[1].value_kind != "number"
        return (operands[0], operands[1]) if is_pair else None

    def _parts(self, term: Summand) -> list[Summand]:
        """The terms that an operation adds up or scales; none where it does anything else."""
        op, name = term.op, plain_name(term.op.name)
        operands = self._flow.operands(op)
        live = [each for each in operands if each.requires_grad]
        if op.leaf is not None or not live:
            return []
        if name in ("mean", "nanmean", "sum"):
            return [term.times(live[0], _count(live[0]) / _count(op) if name == "sum" else 1, op)]
        if is_a(name, "view", "cast", "join"):
            return [term.times(each, _count(each) / _count(op) if is_a(name, "join") else 1, op) for each in live]
        if name == "sqrt":
            return [term._replace(op=live[0], is_exact=False)]
        if name == "neg":
            return [term.times(live[0], -1, op)]
        if is_a(name, "sum") and self._kinds.maker(op).function == "unknown":
            shifted = term._replace(is_exact=term.is_exact and (len(live) == 2 or op.argument("other") == 0))
            signs = zip(operands, signs_of_sum(op), strict=False)
            return [shifted.times(each, sign, op) for each, sign in signs if each.requires_grad]
        return self._scaled(term, operands, live) if is_a(name, "scale") else []

    def _scaled(self, term: Summand, operands: list[Op], live: list[Op]) -> list[Summand]:
        op, divides = term.op, plain_name(term.op.name) == "div"
        if divides and ("rdiv" in op.name or operands[0] is not live[0]):
            return []
        if len(live) == 2:
            is_variance = divides and any(map(_is_never_negative, self._scaling(live[1])))
            return [term._replace(op=live[0], is_exact=False)] if is_variance else []
        data = next((each for each in operands if not each.requires_grad and each.value_kind != "number"), None)
        found = self._trace.statistics.get(data.id) if data else None
        number = self._trace.scalars.get(data.id) if data else next((value for _, value in op.arguments), None)
        if found and data and found.minimum == found.maximum and (_count(data) > 1 or not data.shape):
            number = found.mean
        if isinstance(number, (int, float)):
            return (
                [term.times(live[0], 1 / number if divides else number, op)]
                if number
                else [term._replace(op=live[0], factor=0)]
            )
        is_positive = (found and found.minimum >= 0) or (divides and data and not data.shape)  # a count, as of a mask
        is_weighted = term.is_weighted or bool(data and data.shape)
        return [
            term._replace(op=live[0], factor=term.factor if is_positive else 0, is_exact=False, is_weighted=is_weighted)
        ]

    def _scaling(self, op: Op) -> list[Op]:
        """A value, and what it is a multiple of."""
        return [op, *self._flow.operands(op)] if plain_name(op.name) == "mul" and len(op.inputs) == 1 else [op]


def signs_of_sum(op: Op) -> tuple[float, float]:
    """The factors of the first and the second tensor of an addition or a subtraction."""
    second = op.argument("alpha", 1) * (-1 if plain_name(op.name) == "sub" else 1)
    return (second, 1) if "rsub" in op.name or 0 in dict(op.arguments) else (1, second)


def is_square(op: Op) -> bool:
    name = plain_name(op.name)
    return (
        name == "square"
        or (name == "pow" and "rpow" not in op.name and op.argument("exponent") == 2)
        or (name == "mul" and len(op.inputs) == 2 and op.inputs[0] == op.inputs[1])
    )


def _is_never_negative(op: Op) -> bool:
    return is_square(op) or is_a(op.name, "never negative")


def _picks(op: Op) -> bool:
    """Whether it takes one entry for each sample, at the place that a tensor gives."""
    index = list(op.argument("index", ())) if op.name == "__getitem__" else []
    return len(op.inputs) > 1 and (
        op.name == "gather" or (len(index) == 2 and index[1] == "tensor" and index[0] in ("tensor", "list"))
    )


def _unclamped(op: Op) -> int:
    """A count is often kept from zero just before the division."""
    return op.inputs[0] if op.name.startswith("clamp") and op.inputs else op.id


def _count(op: Op) -> int:
    return math.prod(op.shape) or 1
