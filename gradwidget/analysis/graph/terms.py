"""Terms that are added to a loss and send no gradient to anything that learns from it."""

import math
from collections.abc import Iterator

from gradwidget.analysis.graph.cuts import BlockedGradient, Cut, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.graph.walk import walk
from gradwidget.analysis.training.grad_history import GradHistory
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op


def dead_terms(flow: Dataflow, timeline: Timeline, grads: GradHistory, cuts: Cuts) -> list[BlockedGradient]:
    """A term counts if it is dead in the latest passes of its line: one that is weighted in late counts too."""
    found: dict[object, BlockedGradient] = {}
    for group in timeline.by_line:
        passes = [each for each in group if each.roots and each.accumulates and not each.failed]
        # The last pass may have been cut short before its update.
        passes = [each for each in passes if grads.uses[each].updated] or passes[-1:] * (not timeline.updates)
        for backward in passes[-1:] + passes[:1]:
            learners = grads.uses[backward].updated or backward.reached
            following = next((update for update in timeline.updates if update.id > backward.id), None)
            mask = flow.mask({*learners, *(following.held if following else ())})
            for each in (*dead_in(flow, cuts, backward, mask), *_severed_by_a_draw(flow, cuts, backward, mask)):
                found.setdefault((each.cut.kind, each.cut.site), each)
    return list(found.values())


def dead_in(flow: Dataflow, cuts: Cuts, backward: BackwardPass, mask: int) -> Iterator[BlockedGradient]:
    terms = list(terms_of(flow, backward.roots[0], mask))
    alive = {term.id for term in terms if flow.live[term.id] & mask}
    dead = [term for term in terms if term.id not in alive and flow.lost[term.id] & mask]
    if not alive or not dead:
        return
    behind = {op.id for op in flow.in_graph(alive) if op.requires_grad and _is_scalar(op)} | alive
    sources = flow.upstream([term.id for term in dead], lambda op: op.leaf is None and op.name != "gradient")
    if any(op.id in behind for op in sources):
        return  # `soft + (hard - soft).detach()`, or a baseline: the value changes and the gradient is meant not to
    feeding = {op.id for op in flow.upstream(alive, lambda op: op.leaf is None)}
    for term in dead:
        if any(op.id in feeding for op in _forms_of(flow, term) if not (_is_scalar(term) and op.requires_grad)):
            continue  # the maximum that a stable log-sum-exp adds back, or a cost that weighs a log-probability
        sums = [flow.ops[key] for key in flow.users.get(term.id, ()) if is_a(flow.ops[key].name, "sum")]
        if not all(map(_is_scalar, (term, *sums))) and not _is_an_objective(flow, term, mask):
            continue
        path = list(flow.upstream([term.id], lambda op: bool(flow.lost[op.id] & mask)))
        stored = any(op.leaf is not None and op.writes for op in path)
        recent = [cut for cut in cuts.between([term.id], mask) if flow.iteration_of(cut.op.id) >= backward.iteration]
        recent = [cut for cut in recent if cut.kind not in ("update", "constant") and _is_known(cut)]
        if term.requires_grad:  # it may train something else on purpose, unless that is thrown away
            recent = [cut for cut in recent if cut.carries_values or cut.kind == "discrete"]
        if recent and not stored:
            cut, *others = recent
            forced = cuts.forced_flag(cut, [term.id])
            yield BlockedGradient(cut, "term", flow.leaves(cut.mask), backward, others, forced, term)


def _severed_by_a_draw(flow: Dataflow, cuts: Cuts, backward: BackwardPass, mask: int) -> Iterator[BlockedGradient]:
    """A VAE that samples without reparameterising: the encoder still learns, but from the other terms alone."""
    for term in terms_of(flow, backward.roots[0], mask):
        severed = flow.lost[term.id] & mask & ~flow.live[term.id]
        for cut in cuts.between([term.id], severed) if severed and flow.live[term.id] & mask else ():
            is_draw = cut.op.name == "normal" or cut.op.place.is_through("sample")
            if is_draw and cut.carries_values and flow.iteration_of(cut.op.id) == backward.iteration:
                # Set against the distribution that it came from, as in REINFORCE, a draw does teach.
                made = flow.downstream(cut.ops, lambda op: not flow.live[op.id], backward.id)
                if not any(flow.live[op.id] & cut.mask for op in made):
                    yield BlockedGradient(cut, "part", flow.leaves(cut.mask), backward, term=term)


def terms_of(flow: Dataflow, root: int, mask: int) -> Iterator[Op]:
    """What a loss is the weighted sum of. The sum may be taken before or after the mean over a batch."""

    def parts(key: int) -> list[int]:
        name, inputs = flow.ops[key].name, [flow.ops[each] for each in flow.inputs[key]]
        alive = [each for each in inputs if flow.live[each.id] & mask]
        is_of_scalars = all(map(_is_scalar, inputs)) or any(is_a(each.name, "join") for each in alive)
        if flow.ops[key].place.module is not None and not is_of_scalars:
            return []  # inside a network, a sum is a skip connection or a bias
        if alive and is_a(name, "sum", "join"):
            return [each.id for each in inputs]
        passes_on = len(alive) == 1 and (is_a(name, "scale", "view", "cast") or name in ("sum", "mean"))
        return [alive[0].id] if passes_on and (name != "div" or alive[0] is inputs[0]) else []

    return (flow.ops[key] for key in walk([root] if root in flow.ops else [], parts) if not parts(key))


def _forms_of(flow: Dataflow, term: Op) -> Iterator[Op]:
    """The term, and what it was made from by no more than scaling, reshaping, averaging or detaching."""

    def source(key: int) -> tuple[int, ...]:
        is_plain = is_a(flow.ops[key].name, "scale", "view", "cast", "cut") or flow.ops[key].name in ("sum", "mean")
        return flow.inputs[key] if is_plain and len(flow.inputs[key]) == 1 else ()

    return map(flow.ops.__getitem__, walk([term.id], source))


def _is_an_objective(flow: Dataflow, term: Op, mask: int) -> bool:
    """Whether it is another network's score, or a finished loss for each sample.

    Formulas that are written entry by entry, such as a log-density or a KL divergence, have constant terms by nature.
    """
    forms = list(_forms_of(flow, term))
    is_a_loss = any(op.requires_grad and is_a(op.name, "loss", "reduction") for op in forms)
    return is_a_loss or bool(flow.depends(term.id) & ~mask)


def _is_known(cut: Cut) -> bool:
    """A float result with no graph, from an operation that is not known to cut, may just not depend on that input."""
    op = cut.op
    is_a_draw = is_a(op.name, "draw") or op.place.is_through("sample")
    return cut.kind != "discrete" or op.value_kind != "float" or is_a_draw or is_a(op.name, "step function")


def _is_scalar(op: Op) -> bool:
    return math.prod(op.shape) == 1
