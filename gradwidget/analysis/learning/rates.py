"""The learning rate that a model was trained at."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.data.operations import is_a


def highest_rate(facts: Facts, history: ModelHistory) -> float | None:
    """Of a hand-written update, it is the one number that the gradient is multiplied by."""
    if history.points:
        return max((rate for point in history.points for rate in point.rates if rate is not None), default=None)
    flow, first = facts.flow, history.updates[0]
    made = flow.upstream([first.id], lambda op: op.id in flow.from_gradient and op.name != "grad")
    numbers = {value for op in made if is_a(op.name, "scale", "sum") for _, value in op.arguments}
    return abs(float(numbers.pop())) if len(numbers) == 1 else None
