"""Gathers the cuts that are bugs, whether backward raised, a parameter went without, or a term had no effect."""

import math

from gradwidget.analysis import errors, failure
from gradwidget.analysis.graph import no_graph, terms
from gradwidget.analysis.graph.cuts import BlockedGradient, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Trace


def behind_error(
    trace: Trace, flow: Dataflow, timeline: Timeline, cuts: Cuts, second: SecondBackward | None
) -> BlockedGradient | NoGradInputs | None:
    """The cause of "does not require grad", or of another error that a cut can lie behind."""
    if not trace.failure or (backward := trace.failure.backward) is None or failure.custom_backward(trace):
        return None
    error, roots = errors.of(trace.failure), [key for key in backward.roots if key in trace.ops]
    if error is errors.NO_GRAPH:
        bare = [key for key in roots if not trace.ops[key].requires_grad]
        found = no_graph.explain(trace, flow, timeline, cuts, bare[0], backward) if bare else None
        return found or no_graph.explain_untraced(trace, cuts, backward)
    if error is errors.UNUSED_INPUT:
        return behind_unused_input(flow, cuts, backward)
    if error is errors.SECOND_BACKWARD and roots and second and second.earlier:  # create_graph keeps the graph, too
        for term in terms.dead_in(flow, cuts, backward, flow.mask(backward.reached)):
            if term.cut.kind == "gradient" and flow.pass_before(term.cut.op.id) is second.earlier:
                return BlockedGradient(term.cut, "fatal", term.leaves, backward)
    return None


def behind_unused_input(flow: Dataflow, cuts: Cuts, backward: BackwardPass) -> BlockedGradient | None:
    """For a tensor that `autograd.grad` was asked about, and that the output depends on only across a cut."""
    for key in (each.op for each in backward.asked if not each.in_graph and each.op in flow.ops):
        for cut in cuts.between(backward.roots, flow.live[key or 0]):
            if any(op.id == key for op in flow.upstream(cut.ops)):
                return BlockedGradient(cut, "fatal" if backward.failed else "silent", flow.leaves(cut.mask), backward)
    return None


def behind_forced_flag(
    trace: Trace, flow: Dataflow, timeline: Timeline, cuts: Cuts
) -> BlockedGradient | NoGradInputs | None:
    """For a loss that is a leaf itself, because its `requires_grad` was switched on by hand."""
    for backward in timeline.samples:
        root = trace.ops.get(backward.roots[0])
        if root and root.leaf is not None and flow.inputs[root.id] and math.prod(root.shape) == 1:
            found = no_graph.explain(trace, flow, timeline, cuts, root.id, backward)
            if isinstance(found, BlockedGradient):
                found.effect = "silent"
            # A constant with the flag on is a common stand-in for the loss of an empty batch.
            is_computed = any(is_a(op.name, "reduction", "loss", "sum", "scale") for op in flow.upstream([root.id]))
            has_a_graph = any(
                len(each.graph.names) > 1 for each in trace.passes if each.place.stack == backward.place.stack
            )
            if isinstance(found, BlockedGradient) or (
                found and (found.frozen or (is_computed and not has_a_graph and not flow.lost[root.id]))
            ):
                return found
    return None


def by_line(blocked: list[BlockedGradient]) -> list[BlockedGradient]:
    """One entry for each line, in which harm counts before intent."""
    found: dict[object, BlockedGradient] = {}
    for each in sorted(blocked, key=lambda each: each.intended):
        if each.term and any((cut.kind, cut.site and cut.site[:2]) in found for cut in each.others):
            continue  # the term is dead by a cut that is reported already
        first = found.setdefault((each.cut.kind, each.cut.site and each.cut.site[:2]), each)
        if first is not each and first.effect == each.effect and first.intended == each.intended:
            first.leaves = list(dict.fromkeys(first.leaves + each.leaves))
            first.cut.ops += each.cut.ops
    return list(found.values())
