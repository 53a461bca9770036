"""What the rules about the learning rate share."""

import ast
from typing import NamedTuple

from gradwidget.analysis.learning.progress import Training
from gradwidget.rules._base import Facts
from gradwidget.source.code import called_name, text

# Where the optimizers' own documentation starts. Plain SGD has no such rate: it depends on the loss.
USUAL_RATES = {"Adam": 1e-3, "AdamW": 1e-3, "Adamax": 2e-3, "NAdam": 2e-3, "RAdam": 1e-3}


class Scheduler(NamedTuple):
    built: ast.Call
    steps: list[ast.Call]


def usual_rate(facts: Facts, training: Training) -> float | None:
    return None if training.optimizer is None else USUAL_RATES.get(facts.trace.optimizers[training.optimizer].kind)


def has_idle_group(facts: Facts, training: Training) -> bool:
    return bool(training.idle_group) and not (facts.is_cut_short and facts.pending.rate_may_rise(training))


def is_one_of_a_sweep(facts: Facts, training: Training) -> bool:
    """Whether the same code also trains at another rate. Some of the rates that are compared are bound to be bad."""
    alike = [each for each in facts.trainings if each.updates[0].place.site == training.updates[0].place.site]
    return len({each.rates[0][1] if each.rates else id(each) for each in alike}) > 1


def scheduler(facts: Facts, optimizer: int | None) -> Scheduler | None:
    """The latest object that was built from this optimizer and is stepped, or is named as schedulers are."""
    name = facts.names.optimizer(optimizer).rpartition(".")[2]
    calls = [node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.Call)]
    steps = [each for each in calls if called_name(each) == "step" and isinstance(each.func, ast.Attribute)]
    for call in calls[::-1]:
        given = (*call.args[:1], *(each.value for each in call.keywords if each.arg == "optimizer"))
        holder = facts.code.parent(call)
        if isinstance(holder, ast.Assign) and any(text(each).rpartition(".")[2] == name for each in given):
            own = [each for each in steps if text(each.func) == f"{text(holder.targets[0])}.step"]
            latest = [each for each in own if facts.code.root(each) is facts.code.root(own[-1])]
            if own or called_name(call).endswith("LR") or "schedule" in text(holder).lower():
                return Scheduler(call, latest)
    return None
