"""What the exception that ended a cell says about the run."""

import re

from gradwidget.analysis import errors
from gradwidget.data.trace import Op, Trace
from gradwidget.source.routes import Routes

RECENT = 10  # operations: one line may go on to compute its other operands before it trips over a None


def raised_on(trace: Trace, routes: Routes, read: Op) -> bool:
    """Whether the cell failed on the None that this read of a `.grad` gave."""
    failure = trace.failure
    if failure is None or read.value_kind != "nothing" or errors.of(failure) is not errors.NONE_USED:
        return False
    is_recent = max(trace.ops) - read.id < RECENT
    return is_recent and routes.between(read.place.stack, failure.place.stack, same_run=True) is not None


def custom_backward(trace: Trace) -> str | None:
    """The name of the custom graph node whose `backward` raised, or refused its arguments."""
    inside = {(site.file, site.function) for site in trace.failure.place.stack} if trace.failure else set()
    for name, site in trace.backwards.items():
        if (site.file, site.function) in inside or (trace.failure and f"{site.function}() " in trace.failure.message):
            return name
    return None


def overwritten_node(trace: Trace) -> tuple[int, int] | None:
    """The node that raised "modified by an inplace operation", and the storage that it had saved (or 0)."""
    failure = trace.failure
    if failure is None or (backward := failure.backward) is None or errors.of(failure) is not errors.OVERWRITTEN:
        return None
    shape = re.search(r"\[[\w.]+ \[([\d, ]*)\]\]", failure.message)
    size = tuple(int(side) for side in shape[1].split(",") if side.strip()) if shape else None
    stale = [
        (saved.shape == size, backward.graph.seqs[node], node, saved.storage)
        for node, slots in backward.saved.items()
        for saved in slots
        if saved.state == "overwritten"
    ]
    return max(stale)[2:] if stale else None
