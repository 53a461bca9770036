"""What rules ask of the code around an event that the run showed."""

import ast
from typing import NamedTuple

from gradwidget.analysis.facts import Facts
from gradwidget.source.calls import called_name, last_name
from gradwidget.source.code import text


class Scheduler(NamedTuple):
    built: ast.Call
    steps: list[ast.Call]


def scheduler(facts: Facts, optimizer: int | None) -> Scheduler | None:
    """The latest object that was built from this optimizer and is stepped, or that has set its first rate."""
    name = facts.names.optimizer(optimizer).rpartition(".")[2]
    is_scheduled = optimizer is not None and facts.trace.optimizers[optimizer].is_scheduled
    calls = [node for tree in facts.code.trees() for node in ast.walk(tree) if isinstance(node, ast.Call)]
    steps = [each for each in calls if called_name(each) == "step" and isinstance(each.func, ast.Attribute)]
    for call in calls[::-1]:
        given = (*call.args[:1], *(each.value for each in call.keywords if each.arg == "optimizer"))
        holder = facts.code.parent(call)
        if (
            isinstance(holder, ast.Assign)
            and len(holder.targets) == 1
            and any(last_name(each) == name for each in given)
        ):
            own = [each for each in steps if text(each.func) == f"{text(holder.targets[0])}.step"]
            latest = [each for each in own if facts.code.root(each) is facts.code.root(own[-1])]
            if own or is_scheduled:
                return Scheduler(call, latest)
    return None
