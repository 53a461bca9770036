from dataclasses import replace
from functools import partial

from gradwidget.analysis.training.missing_grads import Unused
from gradwidget.fixes.builders.dropped_result import pass_on
from gradwidget.fixes.builders.unused_parameter import reach_all
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Rule,
    Spot,
    Stage,
    as_stall_of_ddp,
    errors,
)
from gradwidget.source.frames import Frames


def check(facts: Facts) -> Diagnoses:
    active = {facts.names.root(key) for key in facts.timeline.reached}
    for found in facts.missing_grads.unused:
        if found.intended and facts.names.root(found.leaves[0]) not in active:
            continue  # another model altogether, run for comparison
        allow = " If it is used only now and then, pass `find_unused_parameters=True`."
        diagnosis = as_stall_of_ddp(facts, _diagnose(facts, found), allow)
        if found.intended and diagnosis.severity != "error":
            diagnosis = replace(diagnosis, severity="note").adding(" That may well be intended.")
        yield diagnosis
    yield from _left_out_of_inputs(facts)
    yield from _retired(facts)


def _retired(facts: Facts) -> Diagnoses:
    """Only a note: a schedule that retires a branch looks the same."""
    for iteration, leaves in list(facts.missing_grads.retired.items())[:1]:
        step = facts.step(iteration)
        group, last = facts.names.group(leaves), facts.timeline.completed[-1]
        if facts.names.leaf(leaves[0]) in map(facts.names.leaf, last.reached):
            continue  # a new layer has taken its place
        latest = (op for key in leaves for op in facts.timeline.uses.get(key, [])[-1:])
        uses = (op for op in latest if facts.flow.iteration_of(op.id) >= iteration)
        use = next(uses, None)
        yield Diagnosis(
            title=f"From step {step:,} on, the loss no longer depends on {group}",
            details=f"Until then {group} got gradients. The optimizer still holds what is there, and it no longer "
            "learns.",
            fix="Nothing, if that is the plan. Otherwise see which branch the forward pass takes from that step on.",
            site=use.place.site if use else None,
            label="still computed, and then dropped",
            related=[(last.place.site, f"no longer reaches {group}")],
            severity="note",
            step=step,
            leaves=leaves,
        )


def _left_out_of_inputs(facts: Facts) -> Diagnoses:
    timeline = facts.timeline
    for backward in [each for each in timeline.completed if each.asked][-1:]:
        if leaves := sorted((backward.reached & timeline.trained) - timeline.had_grad - timeline.norms.keys()):
            group = facts.names.group(leaves)
            yield Diagnosis(
                title=f"`inputs=` keeps backward from {group}",
                details="Backward fills in `.grad` only for the tensors in `inputs`. The optimizer also holds "
                f"{group}.",
                fix=f"Add {group} to `inputs`, or leave the argument out.",
                patch=partial(reach_all, backward),
                site=backward.place.site,
                label=f"its `inputs` lack {group}",
                symptom=f"{group} did not get a gradient.",
                leaves=leaves,
                reason="not among the `inputs` of backward",
                spot=Spot(backward, leaves=leaves),
            )


def _diagnose(facts: Facts, found: Unused) -> Diagnosis:
    group, dropped = facts.names.group(found.leaves), found.dropped
    backward = facts.flow.pass_after(dropped.id) if dropped else None
    completed, born = facts.timeline.completed, facts.trace.leaves[found.leaves[0]].born
    backward = backward or next((each for each in completed[::-1] if each.traced and each.id > born), completed[-1])
    diagnosis = Diagnosis(
        title=f"The forward pass never uses {group}",
        details=f"No operation on the way to the loss uses {group}, so `.grad` stays None and nothing there is learnt.",
        fix=f"Use {group} in the forward pass. If it is left over, delete it or freeze it.",
        site=facts.guess.definition(found.leaves[0]),
        label="made here, and never used",
        related=[(backward.place.site, f"never reaches {group}")],
        symptom=f"{group} did not get a gradient.",
        leaves=found.leaves,
        reason="never called",
        spot=Spot(backward, ops=[dropped.id] if dropped else [], leaves=found.leaves),
    )
    leaves, modules = facts.trace.leaves, facts.trace.modules
    parts = {
        modules[key].attribute or modules[key].name
        for leaf in found.leaves
        for key in facts.names.lineage(leaves[leaf].module)
    }
    parts = {part.rpartition(".")[2] for part in parts}
    bare = {facts.names.leaf(key).rpartition(".")[2] for key in found.leaves if leaves[key].module is None}
    diagnosis = replace(
        diagnosis,
        may_start_later=(
            facts.is_cut_short and (facts.pending.will_call(parts) or any(map(facts.pending.will_use, bare)))
        ),
        rests_on_a_gap=(
            any(
                facts.flow.ops[key].value_kind in ("int", "bool") and mask & facts.flow.mask(found.leaves)
                for key, mask in facts.flow.cut.items()
            )
        ),
    )
    if dropped:
        stack = facts.routes.lifted(dropped.place.stack)  # a function that returns it has done its part
        # But a line whose result does reach the loss at another time has had this one overwritten.
        feeding = {
            op.place.stack[-depth:]
            for op in facts.flow.in_graph(backward.roots)
            for depth in range(1, len(op.place.stack) + 1)
        }
        own = dropped.place.stack
        stack = next(
            (
                own[at:]
                for at in range(len(own) - len(stack))
                if own[at:] in feeding and Frames(facts.code).loops(own[at : at + 1])
            ),
            stack,
        )
        dropped = dropped._replace(place=dropped.place._replace(stack=stack))
        value = f"`{facts.names.value(dropped)}`"
        diagnosis = replace(
            diagnosis,
            title=f"The result of {group} never reaches the loss",
            details=f"{value} is computed from {group}, but the loss is made without it, so `.grad` stays None.",
            fix=f"Pass {value} on: see whether a later line uses the wrong variable, or the loss lacks a term.",
        )
        if facts.code.is_discarded(dropped.place.site):
            diagnosis = replace(
                diagnosis, fix=f"Assign the result: {value} makes a new tensor, and changes nothing in place."
            )
        diagnosis = replace(
            diagnosis,
            may_start_later=facts.is_cut_short and facts.pending.will_use(facts.names.value(dropped)),
            patch=partial(pass_on, dropped, backward),
            site=dropped.place.site,
            label="computed here, and then dropped",
            related=[(found.first_use.place.site if found.first_use else None, "used here"), *diagnosis.related],
            reason=f"result dropped at {facts.code.line(dropped.place.site)}",
        )
    elif not backward.traced or facts.timeline.has_blind_spots:
        diagnosis = replace(
            diagnosis,
            label="made here",
            title=f"The loss does not depend on {group}",
            reason="not in the graph",
            details=f"The graph does not hold {group}. Part of the forward pass was out of view, so it may be cut off.",
        )
    return diagnosis


RULE = Rule(
    code="unused-parameter",
    group="training",
    stage=Stage.COVERAGE,
    check=check,
    summary="A trainable parameter is not on any path to the loss.",
    why="Backward visits only what the loss was computed from. A layer that is never called, or whose result is "
    "dropped, is not in the graph. Its `.grad` stays None and the optimizer skips it, without a word.",
    rule_of_thumb="Defining a layer does not use it: follow each layer's result all the way to the loss.",
    messages=[errors.UNFINISHED_REDUCTION],
    example="""
        net, x = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1)), torch.randn(4, 3)
        hidden = net[0](x)
      - net[1](x).square().mean().backward()
      + net[1](hidden).square().mean().backward()
    """,
)
