import math
import statistics
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gradwidget.analysis.graph import backward_graph
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import LASTING, BackwardPass, Op
from gradwidget.data.wording import number
from gradwidget.fixes.builders import zero_gradient
from gradwidget.fixes.layers import randomise
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, call_sites

FEWEST_STEPS = 3  # before a zero that one batch can cause by chance counts
MOST_PASSES = 8  # the latest measured ones: enough to meet each backward line of a loop
_OUT_OF_VIEW = " That was set up out of view; {}, and would show the line."
_ACCOUNTS = {
    ("relu", "threshold"): (
        "Its input is negative for every sample and every unit, where the slope is 0: the layer is dead.",
        "Look at what pushes the input below zero: a bias, the data's scale, or too high a learning rate. "
        "`nn.LeakyReLU` cannot die, and the last layer rarely needs an activation.",
    ),
    ("clamp", "clamp_min", "clamp_max", "hardtanh", "hardsigmoid"): (
        "Every value lies outside the limits, where the result is constant.",
        "Start inside the limits, or bound the value smoothly with `sigmoid` or `softplus`.",
    ),
    ("softmax", "log_softmax", "layer_norm", "batch_norm", "group_norm"): (
        "Its result does not depend on its input: it normalises over one element, or it is fully saturated.",
        "Check the dimension that it works over. A single score needs `sigmoid` or `BCEWithLogitsLoss`.",
    ),
    ("sigmoid", "tanh", "exp"): (
        "Its input lies so far out that the slope rounds to 0.",
        "Scale the inputs and the initial weights down.",
    ),
    ("dropout",): (
        "It drops every unit.",
        "`p` is the share that is dropped, not the share that is kept. Keep it below 1.",
    ),
    ("embedding",): (
        "It arrives only for the padding index, whose row never learns.",
        "Check the ids, and that the mask is true for real tokens and not for padding.",
    ),
    ("mul",): (  # and every other product
        "Each factor's gradient is multiplied by the other factor, and that is all zeros.",
        "Start at least one factor from random values, and check any mask or weight that multiplies here.",
    ),
}


class Stop(NamedTuple):
    """A node that receives a gradient and sends exact zeros towards some leaves."""

    node: int
    operation: str
    leaves: set[int]
    waits: bool  # for a factor that starts at zero and does get a gradient


def check(facts: Facts) -> Diagnoses:
    timeline = facts.timeline
    zero = {key: since for key in timeline.norms if (since := _zero_since(facts, key)) is not None}
    probed = [each for each in timeline.completed[::-1] if each.flows][:MOST_PASSES] if zero else []
    for backward in sorted(probed, key=lambda each: not each.traced):  # only a traced pass is sure to have lines
        here = {key for key, since in zero.items() if backward.norms.get(key) == 0 and backward.id >= since.id}
        stops = _stops(backward, here) if here else []
        if backward.loss == 0 and not _never_had_a_loss(facts):  # a minimum, unless the loss cannot be anything else
            stops = [stop for stop in stops if stop.operation == "log_softmax" and not _had_a_gradient(facts, stop)]
        # A dead activation also zeroes the weights after it, by handing them zeros: one cause, not two.
        stops.sort(key=lambda stop: (is_a(stop.operation, "product"), stop.waits, -len(stop.leaves), stop.node))
        for stop in stops:
            if leaves := stop.leaves & zero.keys():
                for other in stops:
                    if is_a(other.operation, "product") and stop.node in backward_graph.below(
                        backward.graph, [other.node]
                    ):
                        leaves |= other.leaves & zero.keys()
                yield _diagnose(facts, backward, stop, sorted(leaves), zero[min(stop.leaves & zero.keys())])
                zero = {key: since for key, since in zero.items() if key not in leaves}
        if hooked := sorted(_lost_on_arrival(backward) & zero.keys() & timeline.trained):
            yield _by_a_hook(facts, backward, hooked)
            zero = {key: since for key, since in zero.items() if key not in hooked}


def _lost_on_arrival(backward: BackwardPass) -> set[int]:
    """Leaves that are sent a gradient by one node, so that nothing can cancel it, and yet hold zeros."""
    sent: dict[int, list[float | None]] = {}
    for node, flow in backward.flows.items():
        for target, norm in zip(backward.graph.edges[node], flow.sent, strict=False):
            if target in backward.graph.leaves:
                sent.setdefault(backward.graph.leaves[target], []).append(norm)
    return {key for key, norms in sent.items() if len(norms) == 1 and norms[0] and backward.norms.get(key) == 0}


def _by_a_hook(facts: Facts, backward: BackwardPass, leaves: list[int]) -> Diagnosis:
    group = facts.names.group(leaves)
    hooks = (op for op in facts.trace.ops.values() if op.name == "register_hook")
    hook = next((op for op in hooks if any(each.leaf in leaves for each in facts.flow.operands(op))), None)
    return Diagnosis(
        title=f"A hook turns the whole gradient of {group} to zero",
        details="The graph delivers a gradient, and `.grad` ends up as zeros. Only a hook on the tensor comes in "
        "between." + _OUT_OF_VIEW.format(facts.words.watch_earlier_code) * (hook is None),
        fix="Check the hook's mask. If it should not learn at all, say so with `.requires_grad_(False)`.",
        site=hook.place.site if hook else None,
        label="this hook returns zeros",
        symptom=f"The gradient of {group} is exactly zero.",
        leaves=leaves,
        reason="zeroed by a hook",
        spot=Spot(backward, leaves=leaves),
    )


def _never_had_a_loss(facts: Facts) -> bool:
    completed = facts.timeline.completed
    return len(facts.timeline.updates) >= FEWEST_STEPS and all(each.loss == 0 for each in completed)


def _had_a_gradient(facts: Facts, stop: Stop) -> bool:
    return any(norm for key in stop.leaves for _, norm in facts.timeline.norms[key])


def _zero_since(facts: Facts, key: int) -> BackwardPass | None:
    """The first pass of a run of zeros that lasts to the end, and is the whole run or long enough to mean it."""
    series, timeline = facts.timeline.norms[key], facts.timeline
    if series[-1][1] != 0 or not (key in timeline.trained or not timeline.updates):
        return None
    start = max((at + 1 for at, (_, norm) in enumerate(series) if norm != 0), default=0)
    lasts = len(series) - start >= FEWEST_STEPS and series[-1][0].iteration - series[start][0].iteration >= FEWEST_STEPS
    had_pauses = any(norm == 0 for _, norm in series[max(start - LASTING, 1) : start])
    return series[start][0] if start == 0 or (lasts and not had_pauses) else None


def _stops(backward: BackwardPass, zero: set[int]) -> list[Stop]:
    graph, found = backward.graph, []
    for node, flow in backward.flows.items():
        edges = [(target, norm) for target, norm in zip(graph.edges[node], flow.sent, strict=False) if target >= 0]
        dead = [target for target, norm in edges if norm == 0]
        # A bias gets a sum over the batch, which can cancel; that is a minimum, and no flat spot.
        only_bias = is_a(plain_name(graph.names[node]), "product") and 0 not in _factors(backward, node)
        if flow.arrived > 0 and dead and not only_bias and (leaves := backward_graph.leaves_below(graph, dead) & zero):
            fed = backward_graph.leaves_below(graph, [target for target, norm in edges if norm])
            waits = any(backward.weights.get(key) == 0 and backward.norms.get(key) for key in fed)
            waits = waits and any(_factors(backward, node))  # a zero bias that learns wakes nothing
            found.append(Stop(node, plain_name(graph.names[node]), leaves, waits))
    return found


def _factors(backward: BackwardPass, node: int) -> tuple[float | None, ...]:
    """The gradients that a node sends to its operands, leaving out a bias."""
    operation, sent = plain_name(backward.graph.names[node]), backward.flows[node].sent
    return sent[1:] if operation.startswith(("add", "badd")) else sent[:2] if operation == "convolution" else sent


def _diagnose(facts: Facts, backward: BackwardPass, stop: Stop, leaves: list[int], since: BackwardPass) -> Diagnosis:
    group, place = facts.names.group(leaves), facts.node_place(backward, stop.node)
    name = facts.node_name(backward, stop.node)
    general = (
        "Its derivative is 0 at every value that it was given.",
        "Check the values that go in, and how they are initialised.",
    )
    operation = name if name == "dropout" else "mul" if is_a(stop.operation, "product") else stop.operation
    account, fix = next((texts for names, texts in _ACCOUNTS.items() if operation in names), general)
    began_later = _had_a_gradient(facts, stop)
    diagnosis = Diagnosis(
        title=f"`{name}` passes exactly zero gradient back to {group}",
        details=f"A gradient arrives at this `{name}`, and zeros leave it"
        f"{f', from step {facts.step(since)} on' if began_later else ''}. {account}"
        + ("" if began_later else _range_of_input(facts, backward, stop)),
        fix=fix,
        site=place.site,
        label="the gradient turns to zero here",
        related=call_sites(place.stack),
        symptom=f"The gradient of {group} is exactly zero.",
        step=facts.step(since) if began_later else None,
        leaves=leaves,
        reason=f"zeroed by `{name}` at {facts.code.line(place.site)}",
        spot=Spot(backward, [stop.node]),
    )
    op = facts.node_op(backward, stop.node)
    is_weighted_by_zero = bool(op and is_a(op.name, "scale") and 0 in dict(op.arguments).values()) and not began_later
    diagnosis = replace(
        diagnosis,
        may_start_later=facts.is_cut_short and is_weighted_by_zero and facts.pending.has_changing_factor(place.site),
    )
    empty = {key for key in leaves if backward.weights.get(key) == 0 and len(facts.trace.leaves[key].shape) > 1}
    if is_a(stop.operation, "product") and empty and not stop.waits:
        diagnosis = _blame_initialisation(facts, diagnosis, empty)
    diagnosis = _blame_dimension(_blame_selection(facts, diagnosis, op), op)
    if stop.waits:
        diagnosis = replace(
            diagnosis,
            details="It multiplies by a parameter that starts at zero. That one does get a gradient, as in LoRA.",
            fix="Nothing: the gradient will flow once the zero factor has been updated.",
        )
    if is_a(stop.operation, "join") and not began_later and not (op and is_a(op.name, "recurrent")):
        # As in a last block, of whose positions the head reads only one.
        return replace(
            diagnosis,
            details=f"The loss uses only other parts of what this `{name}` joins.",
            fix="Nothing, if that part is not needed here. Otherwise check which entries the later lines take.",
            severity="note"
            if any(each.judgement == "learned" for each in facts.histories) and _is_one_of_several(facts, op)
            else "warning",
        )
    if stop.waits or (_may_be_chance(facts, backward, stop, leaves, began_later) and not _is_stall(facts, since, op)):
        diagnosis = replace(diagnosis, severity="note")
    return diagnosis


def _is_one_of_several(facts: Facts, op: Op | None) -> bool:
    """Whether other blocks run the same line."""
    alike = [each for each in facts.timeline.ops if op and each.place.site == op.place.site]
    return len({each.place.module for each in alike if each.name == (op and op.name)}) > 1


def _range_of_input(facts: Facts, backward: BackwardPass, stop: Stop) -> str:
    op = facts.node_op(backward, stop.node)
    if not (found := facts.statistics(op) if op else None):
        return ""
    entries = "its input" if found.is_exact else "a sample of its input"
    return f" At its first call, {entries} lay between {number(found.minimum)} and {number(found.maximum)}."


def _is_stall(facts: Facts, since: BackwardPass, op: Op | None) -> bool:
    """No gradient at all for a long time, at a loss that is worse than it has been: that is no minimum."""
    later = [each for each in facts.timeline.completed if each.id >= since.id]
    before = [loss for iteration, loss in facts.trace.losses if iteration < since.iteration]
    if not before or later[-1].iteration - since.iteration < LASTING or any(any(each.norms.values()) for each in later):
        return False
    usual = statistics.median(before[-LASTING:])
    if op and op.name == "clamp" and None not in (op.argument("min"), op.argument("max")):
        usual = min(usual, before[0] / 100)  # predictions that are right at their limits leave next to no loss
    return all(each.loss is not None and each.loss > usual for each in later)


def _blame_selection(facts: Facts, diagnosis: Diagnosis, op: Op | None) -> Diagnosis:
    """A recurrent layer's first output has met no earlier state, so it cannot train the weights for that state."""
    if op is None or not is_a(op.name, "recurrent"):
        return diagnosis
    later = facts.flow.downstream([op.id], lambda each: is_a(each.name, "view") and each.name != "__getitem__")
    users = [each for each in later if each.name == "__getitem__" or not is_a(each.name, "view")]
    if not users or any(each.name != "__getitem__" for each in users):
        return diagnosis
    group = facts.names.group(diagnosis.leaves)
    layer = f"`{op.name if op.place.module is None else facts.names.module(op.place.module)}`"
    if op.argument("both_ways"):
        fix = "Use the final hidden state that the layer returns. A backward direction starts at the last position "
        fix += "and ends at the first."
    else:
        fix = "Take the output at the last position, which has seen the whole sequence. If the sequence has only one "
        fix += "position, check `batch_first` and the shape of the input."
    return replace(
        diagnosis,
        site=users[0].place.site,
        label="takes one position",
        related=[(diagnosis.site, "computes an output for every position"), *diagnosis.related],
        title=f"The position that is taken from {layer} gives no gradient to {group}",
        details=f"At that position {group} has only met the initial state, which is all zeros.",
        fix=fix,
        patch=partial(zero_gradient.read_both_ends, op, users[0]),
    )


def _blame_dimension(diagnosis: Diagnosis, op: Op | None) -> Diagnosis:
    dim = op.argument("dim") if op and op.name in ("softmax", "log_softmax") else None
    if not (op and isinstance(dim, int) and op.shape and op.shape[dim] == 1):
        return diagnosis
    return replace(
        diagnosis,
        details=f"It works over dimension {dim} of a tensor of shape {list(op.shape)}. That dimension has one entry, "
        "so the result is the same whatever the input.",
        fix="Take it over the last dimension, `dim=-1`, which holds the alternatives."
        if op.shape[-1] > 1
        else "Take it over the dimension that holds the alternatives. A single score needs `sigmoid`.",
        patch=partial(zero_gradient.other_dimension, op),
    )


def _blame_initialisation(facts: Facts, diagnosis: Diagnosis, empty: set[int]) -> Diagnosis:
    leaves, uses = facts.trace.leaves, facts.timeline.uses
    first = min(empty, key=lambda key: uses[key][0].id if key in uses else key)
    is_a_pair = len({leaves[key].module for key in empty}) * 2 == len(empty) == len(diagnosis.leaves)
    diagnosis = replace(diagnosis, patch=partial(randomise, [first] if is_a_pair else empty))
    storages, start = {leaves[key].storage for key in empty}, facts.timeline.completed[0].id
    if writes := [op for op in facts.trace.ops.values() if op.writes and op.storage in storages and op.id < start]:
        related = [(diagnosis.site, diagnosis.label), *diagnosis.related]
        return replace(diagnosis, site=writes[-1].place.site, label="starts the weights at zero", related=related)
    is_unseen = all(leaves[key].made is None for key in empty)
    return diagnosis.adding(_OUT_OF_VIEW.format(facts.words.watch_earlier_code)) if is_unseen else diagnosis


def _may_be_chance(facts: Facts, backward: BackwardPass, stop: Stop, leaves: list[int], began_later: bool) -> bool:
    op = facts.node_op(backward, stop.node)
    if op and any(0 in each.shape for each in (op, *facts.flow.operands(op))):
        return True  # an expert that was routed no samples
    if began_later and facts.node_name(backward, stop.node) == "dropout":
        return False
    if began_later:
        # A satisfied hinge or a clipped ratio ends in zeros by design; a dead layer has trained layers after it.
        after = backward_graph.above(backward.graph, [stop.node]) - {stop.node}
        beside = backward_graph.leaves_below(backward.graph, after) - backward_graph.leaves_below(
            backward.graph, [stop.node]
        )
        op_users = [facts.trace.ops[key] for key in facts.flow.users.get(op.id, ())] if op else []
        in_model = any(user.place.module is not None for user in op_users) or (
            op and op.place.module is not None and math.prod(op.shape) > 1
        )
        return not (is_a(stop.operation, "activation") and in_model and (beside or stop.operation == "relu"))
    steps = min(len(facts.timeline.norms[key]) for key in leaves)
    factors = [norm for norm in _factors(backward, stop.node) if norm is not None]
    all_dead = len(factors) > 1 and not any(factors)  # else it may be data that is zero, as a first hidden state is
    by_design = (is_a(stop.operation, "product") and not all_dead) or is_a(stop.operation, "choice")
    is_toy = not any(facts.trace.leaves[key].is_parameter for key in leaves) and not facts.timeline.updates
    return steps < FEWEST_STEPS and (by_design or (is_toy and any(backward.norms.values())))


RULE = Rule(
    code="zero-gradient",
    group="numerics",
    stage=Stage.COVERAGE,
    check=check,
    summary="The path to the loss exists, but one operation on it passes back exactly zero.",
    why="The chain rule multiplies the slopes along the way. One slope of zero, from a dead ReLU, a saturated clamp or "
    "a factor of zero, makes the whole product zero, and the parameters behind it can never move out of that state.",
    rule_of_thumb="None means no path; zero means a flat spot on the path.",
    measures=["relu", "clamp", "hardtanh", "hardsigmoid", "sigmoid", "tanh", "exp"],
    causes=["vanishing-gradient", "symmetric-init"],
    blames_a_layer=True,
    example="""
        net = nn.Linear(3, 1)
      - probability = net(torch.randn(8, 3)).softmax(dim=1)
      + probability = net(torch.randn(8, 3)).sigmoid()
        (probability - 0.5).square().mean().backward()
    """,
)
