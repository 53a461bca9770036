import math
from dataclasses import replace

from gradwidget.analysis.graph import backward_graph, late_nan
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import LASTING, BackwardPass, Op
from gradwidget.data.wording import listed, number
from gradwidget.fixes.builders.nan_gradient import advice, patch
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, call_sites, errors
from gradwidget.rules._settings import is_in_a_trainer
from gradwidget.rules.update._precision import IN_FLOAT32, at_the_dtype

_HIDING = (
    "`torch.where` or `nan_to_num` on the result. Backward still goes through the bad value, and 0 times inf is NaN."
)


def check(facts: Facts) -> Diagnoses:
    affected: set[int] = set()
    lines: set[object] = set()
    for backward in facts.trace.passes:
        if _is_apart(facts, backward, affected) and _is_non_finite(facts, backward):
            # Data or weights that are bad on arrival may have come from the other model by a way out of view.
            if not affected or _starts_here(facts, backward):
                diagnosis = _diagnose(facts, backward)
                if (diagnosis.site, diagnosis.severity) not in lines:
                    lines.add((diagnosis.site, diagnosis.severity))
                    yield diagnosis
            affected |= backward.reached
    if not affected:
        yield from _spoiled_by_an_update(facts)


def _spoiled_by_an_update(facts: Facts) -> Diagnoses:
    """No backward pass met these weights: the run ended, or a guard skipped every batch from then on."""
    for history in facts.histories:
        if not (leaves := history.spoiled_leaves) and not (history.ends_with_nan and not history.held):
            continue
        group, update = facts.names.group(leaves) or "a model", next(iter(history.updates[-1:]), None)
        is_half = any(facts.trace.leaves[key].dtype == "float16" for key in leaves)
        yield Diagnosis(
            title=f"The weights of {group} end as NaN or infinity",
            details="The gradients were finite when backward last ran, so an update or a later write spoiled the "
            "weights. Nothing can be learned or predicted with them.",
            fix="Keep the weights in float32, and compute in half precision under `torch.autocast`. In float16, an "
            "optimizer's `eps` of 1e-8 is 0, and Adam divides by it."
            if is_half
            else "Check the learning rate, and any line that changes the gradients or the weights after backward.",
            site=update.place.site if update else None,
            label="the last update",
            not_a_fix="skipping the batches whose loss is NaN. With these weights every loss is.",
            symptom="The model's weights are NaN or infinite at the end.",
            step=history.points[-1].step if history.points else None,
            leaves=leaves,
        )
        return


def _is_apart(facts: Facts, backward: BackwardPass, leaves: set[int]) -> bool:
    """Whether the loss has nothing to do with these leaves, not even across a cut."""
    if not leaves or not leaves.isdisjoint(backward.reached):
        return not leaves
    roots = (key for each in facts.timeline.samples if each.place.stack == backward.place.stack for key in each.roots)
    return not any(facts.flow.lost.get(key, 0) & facts.flow.mask(leaves) for key in (*roots, *backward.roots))


def _starts_here(facts: Facts, backward: BackwardPass) -> bool:
    origin = _forward_origin(facts, backward.roots)
    return bool(facts.flow.inputs[origin.id]) if origin else math.isfinite(backward.loss or 0)


def _diagnose(facts: Facts, backward: BackwardPass) -> Diagnosis:
    leaves = [key for key, norm in backward.norms.items() if not math.isfinite(norm)]
    diagnosis = _by_adam_in_float16(facts, backward) or _find_origin(facts, backward)
    is_half = any(facts.trace.leaves[key].dtype == "float16" for key in leaves)
    if is_half and is_in_a_trainer(backward.place) and diagnosis.site == backward.place.site:
        diagnosis = at_the_dtype(facts, replace(diagnosis, fix=IN_FLOAT32))  # it overflowed in the library's own code
    diagnosis = replace(diagnosis, concerns=backward.reached, step=diagnosis.step or facts.step(backward))
    diagnosis = replace(
        diagnosis,
        leaves=leaves,
        reason=f"NaN or infinite since step {diagnosis.step}",
        symptom=f"The gradients turn NaN or infinite in step {diagnosis.step}.",
    ).adding(f" It reaches the gradient of {facts.names.group(leaves)}." if leaves else "")
    later = [each for each in facts.timeline.completed if each.id > backward.id and each.norms.keys() & leaves]
    if backward.failed:
        diagnosis = replace(diagnosis, severity="error")
    elif _is_tested_and_dropped(facts, backward):
        diagnosis = replace(diagnosis, severity="note").adding(
            " The code tests this result and goes on with finite ones, so it seems to deal with it."
        )
    elif facts.trace.optimizer_steps and later and _is_handled(facts, backward, leaves, later):
        diagnosis = replace(diagnosis, severity="note").adding(
            " The weights stayed finite, so the code seems to deal with it."
        )
    return diagnosis


def _is_non_finite(facts: Facts, backward: BackwardPass) -> bool:
    if backward.failed:
        return facts.error is errors.ANOMALY and backward is facts.failed_pass
    if math.isfinite(sum(backward.norms.values()) + sum(backward.returned)):
        return False
    if backward.scale is None:
        return True
    # A scaler halves its factor until the overflow stops; it cannot cure a NaN that is there before scaling.
    later = (each for each in facts.timeline.completed if each.id > backward.id and each.place == backward.place)
    recovers = any(math.isfinite(sum(each.norms.values())) for each in later)
    never_ends = not recovers and facts.timeline.completed[-1].iteration - backward.iteration >= LASTING
    first = _forward_origin(facts, backward.roots)
    return never_ends or (first is not None and not first.place.is_through("GradScaler"))


def _is_tested_and_dropped(facts: Facts, backward: BackwardPass) -> bool:
    """As a sampler rejects a proposal. `autograd.grad` leaves nothing behind in `.grad` that could do harm later."""
    group = next(group for group in facts.timeline.by_line if backward in group)
    if backward.accumulates or not any(each.id > backward.id and math.isfinite(sum(each.returned)) for each in group):
        return False
    traced = backward if backward.traced else next((each for each in group if each.traced), backward)
    made = facts.flow.downstream(traced.roots, lambda op: op.leaf is None)
    return any(op.name == "__bool__" for op in made)


def _is_handled(facts: Facts, backward: BackwardPass, leaves: list[int], later: list[BackwardPass]) -> bool:
    weights = [facts.trace.leaves[key].weight_norm for key in leaves]
    recovers = any(math.isfinite(sum(each.norms.values())) for each in later)
    return recovers and all(norm is not None and math.isfinite(norm) for norm in weights)


def _by_adam_in_float16(facts: Facts, backward: BackwardPass) -> Diagnosis | None:
    """The pass before had finite gradients, and this one meets spoiled weights."""
    earlier = facts.flow.pass_before(backward.id)
    update = facts.timeline.update_after(earlier) if earlier and math.isfinite(sum(earlier.norms.values())) else None
    spoiled = [key for key, norm in backward.weights.items() if not math.isfinite(norm)]
    if not update or update.optimizer is None or not spoiled or facts.trace.leaves[spoiled[0]].dtype != "float16":
        return None
    optimizer = facts.trace.optimizers[update.optimizer]
    if not optimizer.has_state or optimizer.kind == "SGD":
        return None
    diagnosis = Diagnosis(
        title=f"The step of {optimizer.kind} turns the float16 weights to NaN or infinity",
        details="The weights and the gradients were finite before it. In float16, the usual `eps` of 1e-8 is 0, and so "
        "is the square of a small gradient, so the step divides by 0.",
        fix=IN_FLOAT32,
        site=optimizer.made.site if optimizer.made else update.place.site,
        label="updates float16 weights",
        related=[(update.place.site, "divides by 0")],
        step=update.step,
    )
    return at_the_dtype(facts, diagnosis)


def _find_origin(facts: Facts, backward: BackwardPass) -> Diagnosis:
    bad = {node for node, key in backward.graph.leaves.items() if not math.isfinite(backward.norms.get(key, 0))}
    upstream = backward_graph.above(backward.graph, bad)
    non_finite_grads = [
        each for each in backward.non_finite_grads if each.node in upstream
    ] or backward.non_finite_grads
    op = facts.node_op(backward, non_finite_grads[0].node) if non_finite_grads else None
    own = op is not None and backward.traced
    origin = _forward_origin(facts, backward.roots) or (_forward_origin(facts, [op.id]) if own and op else None)
    if origin is None and own and op:
        origin = _forward_origin(facts, op.inputs, deliberate_too=False)
    if (
        origin is None and not non_finite_grads and backward.traced
    ):  # a tame node met a NaN that the loss itself never saw
        origin = _forward_origin(facts, [each.id for each in facts.flow.in_graph(backward.roots)], deliberate_too=False)
    used = [
        each.leaf for each in facts.flow.operands(origin) if not math.isfinite(backward.weights.get(each.leaf or 0, 0))
    ]
    if (key := (origin and origin.leaf) or next(iter(used), None)) and facts.trace.leaves[key].is_parameter:
        return _never_initialised(facts, backward, key) or _non_finite_weights(facts, backward)
    if origin:
        return (_forward if facts.flow.inputs[origin.id] else _bad_data)(facts, backward, origin)
    has_sound_weights = all(math.isfinite(norm) for norm in backward.weights.values())
    if has_sound_weights and backward.finite and (late := late_nan.origin(backward)):
        return _from_saved_tensors(facts, backward, late)
    if not non_finite_grads or not has_sound_weights:
        return _non_finite_weights(facts, backward)
    bad_grad, place = non_finite_grads[0], facts.node_place(backward, non_finite_grads[0].node)
    name = plain_name(backward.graph.names[bad_grad.node])
    at = f" at {number(bad_grad.operands[0])}" if bad_grad.operands and not name.startswith("linalg") else ""
    if backward.loss is not None and not math.isfinite(backward.loss) and not backward.traced:
        return Diagnosis(
            title=f"The loss turns {number(backward.loss)} in step {facts.step(backward):,}",
            details="That step was not traced, and its graph does not show which operation made the value.",
            fix=f"Run again with {facts.words.trace_all} to get the line, or check that step's data with "
            "`torch.isfinite`.",
            spot=Spot(backward),
        )
    return Diagnosis(
        title=f"The gradient overflows in `{name}`{at}"
        if name == "pow" and not _has_poles(op)
        else f"`{name}` has no finite derivative{at or ' here'}",
        details=f"In step {facts.step(backward):,} the forward pass is finite here. In backward, `{name}` turns a "
        f"finite gradient into {number(bad_grad.value)}.",
        fix=advice(name, bad_grad.operands),
        patch=patch(backward, op, bad_grad.operands),
        site=place.site,
        label=f"finite going forward, {number(bad_grad.value)} going back",
        related=call_sites(place.stack),
        not_a_fix=_HIDING,
        spot=Spot(backward, [bad_grad.node]),
    )


def _forward_origin(facts: Facts, ends: list[int] | tuple[int, ...], deliberate_too: bool = True) -> Op | None:
    """The first of an unbroken chain of spoiled values. A mask's infinity is innocent until it turns NaN."""
    non_finite, flow = facts.trace.non_finite, facts.flow
    chain = sorted(flow.upstream([key for key in ends if key in non_finite], lambda op: op.id in non_finite))
    masks: set[int] = set()
    for op in chain:
        found, sources = non_finite[op.id], [key for key in flow.inputs[op.id] if key in non_finite]
        given = found.on_purpose or (op.name == "input" and found.value < 0) or (sources and masks.issuperset(sources))
        if not (math.isinf(found.value) and given):
            return op
        masks.add(op.id)
    is_the_loss = any(flow.ops[key].shape == () for key in ends if key in masks)
    return chain[0] if chain and deliberate_too and is_the_loss else None


def _forward(facts: Facts, backward: BackwardPass, op: Op) -> Diagnosis:
    found, name = facts.trace.non_finite[op.id], facts.names.operation(op)
    given = f" from {listed([number(each) for each in found.operands])}" if found.operands else ""
    on_data = not facts.flow.depends(op.id) and op.place.module is None
    return Diagnosis(
        title=f"`{name}` makes {number(found.value)}{given}" + (" in the input data" if on_data else ""),
        details=f"This is the first bad value, in the forward pass of step {facts.step(backward):,}."
        + (" No parameter is involved yet: the fault is in how the data is prepared." if on_data else ""),
        fix=advice(name, found.operands),
        patch=patch(backward, op, found.operands),
        site=op.place.site,
        label=f"the first {number(found.value)}",
        related=call_sites(op.place.stack),
        not_a_fix=_HIDING,
        spot=Spot(backward, ops=[op.id]),
    )


def _from_saved_tensors(facts: Facts, backward: BackwardPass, origin: late_nan.Origin) -> Diagnosis:
    name, place = facts.node_name(backward, origin.node), facts.node_place(backward, origin.node)
    loss, spot = number(backward.loss or 0), Spot(backward, [origin.node])
    if origin.is_data:
        return Diagnosis(
            title=f"The input data of step {facts.step(backward):,} holds NaN or infinity",
            details=f"That step was not traced, but `{name}` saved such a tensor, which no parameter went into.",
            fix=f"Check that step's batch with `torch.isfinite`. {facts.words.trace_all} finds the line that made the "
            "value.",
            related=[(place.site, "computes with it")],
            spot=spot,
        )
    return Diagnosis(
        title=f"`{name}` turns the loss {loss} in step {facts.step(backward):,}",
        details=f"That step was not traced. Of the tensors that its graph saved, those before `{name}` are finite, and "
        "those after it are not.",
        fix=advice(name),
        site=place.site,
        label="the first value to spoil",
        related=call_sites(place.stack),
        not_a_fix=_HIDING,
        spot=spot,
    )


def _bad_data(facts: Facts, backward: BackwardPass, op: Op) -> Diagnosis:
    value = number(facts.trace.non_finite[op.id].value)
    meets = next((each for each in facts.flow.in_graph(backward.roots) if each.id in facts.trace.non_finite), op)
    return Diagnosis(
        title=f"The input data holds {value}",
        details=f"A tensor of shape {list(op.shape)} already holds {value} when it arrives, and step "
        f"{facts.step(backward):,} computes with it. The model's maths is not at fault.",
        fix="Find the bad entries with `torch.isfinite`, and drop or fill them before they meet the model or the loss.",
        site=meets.place.site if op.name == "input" else op.place.site,
        label=f"computes with the {value}" if op.name == "input" else f"made with {value} in it",
        related=[(op.place.site, "first seen here"), (meets.place.site, "meets the model here")],
        not_a_fix="masking the loss afterwards. 0 times NaN is still NaN.",
        spot=Spot(backward, ops=[meets.id]),
    )


def _has_poles(power: Op | None) -> bool:
    exponent = power.argument("exponent") if power else None
    return not isinstance(exponent, (int, float)) or exponent < 1 or exponent % 1 != 0


def _never_initialised(facts: Facts, backward: BackwardPass, key: int) -> Diagnosis | None:
    """A parameter that was spoiled when this run began, while another one of the same model was not."""
    leaves, name = facts.trace.leaves, facts.names.leaf(key)
    if backward.iteration > 1 or not any(math.isfinite(norm) for norm in backward.weights.values()):
        return None
    spoiled = [each for each, norm in backward.weights.items() if not math.isfinite(norm)]
    return Diagnosis(
        title=f"`{name}` holds NaN or infinity before the first update",
        details=f"Of the {len(backward.weights):,} parameters that the loss uses, {len(spoiled):,} started so. "
        "`torch.empty` and `torch.Tensor(rows, columns)` hand out memory as they find it, which can hold any value.",
        fix=f"Give `{name}` its first values where it is made, with `torch.zeros`, `torch.randn` or `nn.init`. If it "
        "has them already, build the model again.",
        site=(made.site if (made := leaves[key].made) else None) or facts.guess.definition(key),
        label="is made here",
        spot=Spot(backward, leaves=[key]),
    )


def _non_finite_weights(facts: Facts, backward: BackwardPass) -> Diagnosis:
    step = facts.trace.first_bad_loss
    untraced = step is not None and step > 1 and not any(each.iteration == step - 1 for each in facts.trace.passes)
    singular = ((node, name) for node, name in enumerate(backward.graph.names) if is_a(name, "singular"))
    singular = (
        each for each in singular if plain_name(each[1]) != "pow" or _has_poles(facts.node_op(backward, each[0]))
    )
    suspects = {facts.node_place(backward, node).site: plain_name(name) for node, name in singular}
    if untraced and step:
        return Diagnosis(
            title=f"The weights turn NaN or infinite in step {facts.step(step - 1):,}",
            details=f"The loss of step {facts.step(step - 1):,} is finite, and after its update the weights are not. "
            "That step was not traced.",
            fix=f"Run again with {facts.words.trace_all} to get the line."
            + " The operations listed here have points with no derivative." * bool(suspects),
            site=only._replace(guessed=True) if len(suspects) == 1 and (only := next(iter(suspects))) else None,
            label="is the only one of them",
            related=[(site, f"`{name}` can do this") for site, name in list(suspects.items())[:4]],
            step=facts.step(step - 1),
        )
    return Diagnosis(
        title=f"The gradients are NaN or infinite in step {facts.step(backward):,}",
        details="The weights or the old gradients were spoiled before this forward pass began, by an earlier run or "
        "update.",
        fix=f"Create the model and the optimizer afresh, and run the {facts.trace.subject} again to see the first bad "
        "step.",
        spot=Spot(backward),
    )


RULE = Rule(
    code="nan-gradient",
    group="numerics",
    stage=Stage.NUMBERS,
    check=check,
    summary="A value or a derivative is NaN or infinite.",
    why="`log(0)`, `x / 0` and an overflow give infinity; `sqrt` at 0 and `acos` at 1 have an infinite slope. "
    "Infinity times 0 is NaN, NaN spreads to all that it touches, and one update writes it into the weights for good.",
    rule_of_thumb="Guard the input of a risky function, not its output.",
    messages=[errors.ANOMALY],
    causes=["zero-gradient", "vanishing-gradient"],
    example="""
        w = torch.tensor([0.0, 1.0], requires_grad=True)
      - distance = w.square().sqrt()
      + distance = (w.square() + 1e-8).sqrt()
        distance.sum().backward()
    """,
)
