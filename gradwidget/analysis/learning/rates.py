"""The learning rate that a model was trained at, and whether the run gives a reason to doubt it."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.data.operations import is_a, plain_name


def may_be_to_blame(facts: Facts, history: ModelHistory) -> bool:
    """A loss that leapt at the start may still be falling when the run ends at chance."""
    return history.has_failed or (history.judgement == "still falling" and not facts.is_cut_short)


def highest_rate(facts: Facts, history: ModelHistory) -> float | None:
    """Of a hand-written update, it is the one number that the gradient is multiplied by."""
    if history.points:
        return max((rate for point in history.points for rate in point.rates if rate is not None), default=None)
    flow, first = facts.flow, history.updates[0]
    made = [op for op in flow.upstream([first.id], lambda op: op.name != "grad") if op.id in flow.from_gradient]
    numbers = [value for op in made for _, value in op.arguments]
    is_plain = all(is_a(op.name, "sum", "handle") or plain_name(op.name) == "mul" for op in made)
    return abs(float(numbers[0])) if is_plain and len(numbers) == 1 else None
