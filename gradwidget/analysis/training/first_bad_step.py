"""The step at which a fault began, for findings whose rule does not say."""

from collections.abc import Iterable

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import Site


def of_failure(facts: Facts) -> int | None:
    """None outside the training loop."""
    trace, code = facts.trace, facts.code
    if facts.failed_pass and trace.watched:
        return facts.step(facts.failed_pass)
    if not facts.failure or not trace.passes:
        return None
    for failed, ran in zip(facts.failure.place.stack[::-1], trace.passes[-1].place.stack[::-1], strict=False):
        here, there = code.node_at(failed), code.node_at(ran)
        if here and there and here is not there:
            if code.repeat_together(here, there):
                return facts.step(trace.iterations + (failed.line < ran.line))
            return None
    return None


def of_late_fault(facts: Facts, site: Site | None, leaves: Iterable[int]) -> int | None:
    """Where the guilty line first ran, or the leaves first got a gradient, if that was after a hole in the log."""
    trace, norms = facts.trace, facts.timeline.norms
    if not facts.timeline.has_holes:
        return None
    ops = (op for op in facts.timeline.ops if site and any(each[:2] == site[:2] for each in op.place.stack))
    first = next(ops, None)
    starts = [norms[key][0][0].iteration for key in leaves if key in norms]
    start = max([facts.flow.iteration_of(first.id) if first else 0, *starts])
    if start - 1 in trace.unusual_iterations:  # that one looked different, and brought tracing back for the next
        return facts.step(start - 1)
    is_exact = start in trace.unusual_iterations or any(each.iteration == start - 1 for each in trace.passes)
    return facts.step(start) if is_exact else None
