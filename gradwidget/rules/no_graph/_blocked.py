"""The part of the story that all kinds of cut share: what it did to the loss and to the parameters."""

from collections.abc import Iterator

from gradwidget.analysis.graph.cuts import BlockedGradient, Kind
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.data.wording import listed
from gradwidget.rules._base import Diagnosis, Facts, Related, Repair, Spot, as_stall_of_ddp, errors, raised_at


def forcing(facts: Facts, backward: BackwardPass | None) -> str:
    return (
        f"setting `requires_grad` on {facts.names.the_loss(backward)}. The error goes away, but it becomes a new leaf "
        "with nothing behind it, so nothing learns."
    )


def of_kind(facts: Facts, kind: Kind) -> Iterator[BlockedGradient]:
    return (each for each in facts.blocked if each.cut.kind == kind)


def _is_set_by_hand(facts: Facts, flagged: Op) -> bool:
    """A new `Parameter` or a deep copy requires grad by itself."""
    return flagged.name != "__deepcopy__" and not facts.trace.leaves[flagged.leaf or 0].is_parameter


def _is_inferred(facts: Facts, found: BlockedGradient) -> bool:
    flow, roots = facts.flow, found.backward.roots if found.backward and facts.flow.inferred else ()
    path = flow.upstream(roots, lambda op: op.id >= found.cut.op.id and bool(flow.lost[op.id] & found.cut.mask))
    return any(op.id in flow.inferred for op in path)


def _made_once(facts: Facts, found: BlockedGradient) -> list[Op]:
    """Values before the cut that several steps share, and that backward would meet twice without the cut."""
    flow, op = facts.flow, found.cut.op
    before = flow.pass_before(op.id)
    if before is None or not found.backward or before.place != found.backward.place:
        return []
    first = next(each for each in facts.trace.passes if each.place == before.place)
    graph = flow.in_graph(key for each in found.cut.ops[-8:] if each > before.id for key in flow.inputs[each])
    taken = {key for each in graph if each.id > before.id for key in flow.inputs[each.id]}
    once = (each for each in graph if each.id < first.id and each.id in taken and each.requires_grad)
    return [each for each in once if each.name != "input" and not is_a(each.name, "view")]


def diagnose(
    facts: Facts,
    found: BlockedGradient,
    cause: str,
    happened: str,
    label: str,
    fix: str,
    patch: Repair | None,
    related: tuple[Related, ...] = (),
) -> Diagnosis:
    """`cause` is the subject of the title, and `happened` the first sentence of the account."""
    names, code, cut, backward = facts.names, facts.code, found.cut, found.backward
    group = names.group(found.leaves) or "the parameters"
    loss = names.the_loss(backward)
    spans: list[Related] = list(related)
    symptom, not_a_fix = f"{group} did not get a gradient.", ""
    if found.effect == "fatal":
        title = f"{cause} cuts {loss} off from {group}"
        effect = f"That leaves {loss} with no way back to {group}."
        spans.append(raised_at(facts, "so backward has no graph to follow"))
        not_a_fix = forcing(facts, backward)
        if facts.error is errors.UNUSED_INPUT:
            not_a_fix = "`allow_unused=True`. It returns None in place of the gradient."
    elif found.effect == "term":
        assert found.term is not None
        title = f"{cause} leaves a term of the loss without any effect"
        effect = f"The term is added to the loss and shows in its value, but sends no gradient to {group}."
        symptom = "The loss has a term that makes no difference to training."
        spans.append((found.term.place.site, "this term is a constant to backward"))
    elif found.effect == "part":
        assert found.term is not None
        title = f"{cause} keeps a term of the loss from training {group}"
        effect = f"That term depends on {group} only by this route, so only the other terms train what is there."
        symptom = "Training runs, but part of the model ignores part of the loss."
        spans.append((found.term.place.site, f"this term never reaches {group}"))
    else:
        title = f"{cause} keeps the gradient from {group}"
        since = f"From step {facts.step(found.iteration)} on, no" if found.iteration else "No"
        effect = f"The loss depends on {group} only by that route. {since} gradient gets there, so nothing is learnt."
        spans.append((backward.place.site if backward else None, f"runs without error, and never reaches {group}"))
    if found.forced and not found.intended and _is_set_by_hand(facts, found.forced):
        effect += (
            " Switching `requires_grad` back on afterwards starts a new graph: it hides the cut and mends nothing."
        )
        spans.append((found.forced.place.site, "a new leaf: backward stops here"))
        fix += " Then drop the `requires_grad` that hid it."
    if not found.intended and (stale := _made_once(facts, found)):
        values = listed([f"`{names.value(op)}`" for op in stale])
        fix += f" Also compute {values} anew in each step, since backward frees a graph that is made only once."
        spans += [(op.place.site, "made once, and used in every step") for op in stale[:3]]
    if found.others and not found.intended:
        effect += " There are further cuts on the same way, listed here; one of them may be the real slip."
        spans += [(other.site, "another cut between the same parameters and the loss") for other in found.others[:3]]
    if _is_inferred(facts, found):
        effect += " How the value gets from there to the loss was read from the source, since it travels outside torch."
    if found.intended:
        effect = f"Nothing in this run trains {group}, so that is probably intended."
        fix = f"Nothing, if {group} should stay fixed. Otherwise: {fix[0].lower()}{fix[1:]}"
    diagnosis = Diagnosis(
        title=title,
        details=f"{happened} {effect}",
        fix=fix,
        patch=patch,
        site=cut.site,
        label=label,
        related=spans,
        severity="error" if found.effect == "fatal" else "note" if found.intended else "warning",
        symptom=symptom,
        not_a_fix=not_a_fix,
        step=facts.step(found.iteration) if found.iteration else None,
        leaves=found.leaves,
        reason="" if found.term else f"cut at {code.line(cut.site)}" if cut.site else "cut: grad mode was off",
        spot=Spot(backward, ops=cut.ops[-200:], leaves=found.leaves, mark="cut"),
        may_start_later=facts.is_cut_short and not found.iteration and facts.pending.is_switched(cut.site),
    )
    return as_stall_of_ddp(facts, diagnosis) if found.effect == "silent" and not found.intended else diagnosis
