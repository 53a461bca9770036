"""Why a tensor that was asked for a gradient has no graph."""

from dataclasses import dataclass

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.trace import BackwardPass, Op, Place, Trace


@dataclass
class NoGradInputs:
    """Nothing that the tensor was made from required a gradient."""

    frozen: list[int]
    sources: list[Op]  # the plain tensors that it was made from
    backward: BackwardPass | None
    forced: Op | None = None


def explain(
    trace: Trace, flow: Dataflow, timeline: Timeline, cuts: Cuts, root: int, backward: BackwardPass | None
) -> BlockedGradient | NoGradInputs | None:
    forced = None
    while (op := trace.ops[root]).leaf is not None and op.requires_grad and flow.inputs[root]:
        forced, root = op, flow.inputs[root][0]
    cause = list(flow.upstream([root], lambda op: not flow.live[op.id]))
    frozen = list({op.leaf: None for op in sorted(cause) if op.leaf is not None and not op.requires_grad})
    frozen += [leaf for op in cause if op.name == "requires_grad_" and (leaf := _unflagged(trace, op)) is not None]
    found = cuts.between([root], flow.lost[root], nearest_only=True)
    for intended in _intentions(trace, flow, timeline, backward):
        mask = flow.mask(intended)
        if matching := [cut for cut in found if cut.mask & mask]:
            found = sorted(matching, key=lambda cut: (not cut.carries_values, -(cut.mask & mask).bit_count()))
            break
        if stuck := [leaf for leaf in frozen if leaf in intended]:
            return NoGradInputs(stuck, [], backward, forced)
    if found:
        recent = [cut for cut in found if flow.iteration_of(cut.op.id) == flow.iteration_of(root)] or found
        first, *others = recent
        return BlockedGradient(first, "fatal", flow.leaves(first.mask), backward, others, forced)
    sources = [op for op in sorted(cause) if not flow.inputs[op.id] and op.leaf is None and op.value_kind == "float"]
    if not frozen and trace.ops[root].name == "input":
        return None
    came_back = any(op.from_python and (op.name == "input" or not frozen) for op in sources)
    if came_back and (escaped := _last_exit(flow, cuts, root)):
        return BlockedGradient(escaped[0], "fatal", flow.leaves(escaped[0].mask), backward, escaped[1:], forced)
    return NoGradInputs(frozen, sources, backward, forced)


def explain_untraced(trace: Trace, cuts: Cuts, backward: BackwardPass) -> BlockedGradient | NoGradInputs | None:
    """Without the forward pass, only what still holds at the end can be the answer."""
    earlier = [each for each in trace.passes if each.place.stack == backward.place.stack and each.reached]
    leaves = sorted(earlier[-1].reached if earlier else trace.used_leaves)
    trainable = [key for key in leaves if trace.leaves[key].trainable]
    if switch := trace.still_off:
        unseen = Op(0, "", Place(), (), False, "float", "", (), 0)
        return BlockedGradient(
            Cut("grad-mode", cuts.site_of(switch), unseen, switch=switch), "fatal", trainable, backward
        )
    return NoGradInputs(leaves, [], backward) if leaves and not trainable else None


def _unflagged(trace: Trace, op: Op) -> int | None:
    source = trace.ops.get(op.inputs[0])
    return source.leaf if source and op.leaf is None else None


def _intentions(
    trace: Trace, flow: Dataflow, timeline: Timeline, backward: BackwardPass | None
) -> list[frozenset[int]]:
    """Guesses at the leaves that the pass was meant for, the best founded first."""
    if backward is None:
        return [timeline.held]
    earlier = [each for each in trace.passes if each.place.stack == backward.place.stack and each.reached]
    previous = max((each.id for each in trace.passes if each.id < backward.id), default=0)
    cleared = [clear.leaves for clear in trace.zero_grads if previous < clear.id < backward.id]
    return [
        frozenset(op.leaf for op in flow.asked_by(backward) if op.leaf is not None),
        earlier[-1].reached if earlier else frozenset(),
        frozenset().union(*cleared),
        timeline.held,
    ]


def _last_exit(flow: Dataflow, cuts: Cuts, root: int) -> list[Cut]:
    """Numbers came in from outside torch by a way that we cannot follow: any of this step's exits may be theirs."""
    iteration = flow.iteration_of(root)
    exits = [
        op.id for op in flow.ops.values() if op.id < root and op.value_kind in ("number", "array") and flow.lost[op.id]
    ]
    exits = [key for key in exits if flow.iteration_of(key) == iteration and flow.ops[key].name != "__bool__"]
    # A number that is taken from the last step's loss, after its backward, is a log.
    exits = [key for key in exits if any(flow.iteration_of(each) == iteration for each in flow.inputs[key])]
    return cuts.between(exits, -1, nearest_only=True)
