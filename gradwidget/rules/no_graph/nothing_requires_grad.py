import math
from dataclasses import replace
from functools import partial

from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.data.trace import BackwardPass, Op, Site
from gradwidget.data.wording import listed
from gradwidget.fixes.builders.nothing_requires_grad import ask, named_start, unfreeze
from gradwidget.fixes.leaves import ask_for_gradients
from gradwidget.rules._base import (
    Diagnoses,
    Diagnosis,
    Facts,
    Rule,
    Spot,
    Stage,
    call_sites,
    errors,
    raised_at,
)
from gradwidget.rules._settings import at_setting, setting
from gradwidget.rules.no_graph import _blocked


def check(facts: Facts) -> Diagnoses:
    for found in (facts.no_graph, facts.forced_loss):
        if isinstance(found, NoGradInputs):
            diagnosis = _frozen(facts, found) if found.frozen else _never_asked(facts, found)
            diagnosis = replace(
                diagnosis,
                not_a_fix=_blocked.forcing(facts, found.backward) if found is facts.no_graph else "",
                spot=Spot(found.backward, leaves=found.frozen),
                symptom="Backward runs, and no parameter gets a gradient.",
            )
            if found.forced:
                diagnosis = diagnosis.adding("", (found.forced.place.site, "hides the error, and mends nothing"))
                if diagnosis.site is None and not found.frozen:
                    *others, (site, label) = diagnosis.related
                    diagnosis = replace(diagnosis, site=site, label=label, related=others)
            if found is facts.no_graph:
                diagnosis = replace(diagnosis, severity="error").adding(
                    "", raised_at(facts, "so backward has no graph to follow")
                )
            if found.frozen and (adapter := setting(facts, "frozen adapter")):
                fix = "Load the adapter with `is_trainable=True`. PEFT loads it frozen, for inference, unless you do."
                wrong = (
                    "`.requires_grad_(True)` on the model. It trains the base weights too, which PEFT does not save."
                )
                diagnosis = at_setting(facts, replace(diagnosis, fix=fix, not_a_fix=wrong), adapter)
            elif found.frozen and (reentrant := setting(facts, "reentrant")) and facts.timeline.held:
                diagnosis = at_setting(
                    facts, replace(diagnosis, fix='Checkpoint with `{"use_reentrant": False}`.'), reentrant
                )
            yield diagnosis


def _frozen(facts: Facts, found: NoGradInputs) -> Diagnosis:
    group = facts.names.frozen_group(found.frozen)
    leaves = [facts.trace.leaves[key] for key in found.frozen[::-1]]
    # A layer can be born frozen, as from `from_pretrained`.
    places = [leaf.frozen for leaf in leaves] + [leaf.made for leaf in leaves if leaf.born_frozen and leaf.registered]
    place = next(filter(None, places), None)
    when = "" if place else f" The freezing was done by {facts.words.earlier_code}, or in a step that was not traced."
    fix = (
        f"Unfreeze what should learn, with `.requires_grad_(True)` on {group} or a part of it, before the forward pass."
    )
    patch, related = partial(unfreeze, found), call_sites(place.stack) if place else []
    held = facts.timeline.held
    unused = [key for key in held - facts.timeline.uses.keys() if facts.trace.leaves[key].trainable]
    if found.backward and not found.backward.accumulates:
        fix = "Call `.requires_grad_()` on the input before the forward pass; the model can stay frozen."
        patch = partial(ask_for_gradients, found.backward)
    elif unused and held.isdisjoint(found.frozen):
        lineages = [facts.names.lineage(facts.trace.leaves[key].module) for key in unused]
        around = [module for module in lineages[0] if all(module in each for each in lineages)]
        learners = f"`{facts.names.module(around[0])}`" if around else facts.names.group(unused)
        when += f" The optimizer holds {learners}, which the forward pass never uses."
        fix = f"Make the forward pass use {learners}. If that was meant to replace a layer, assign it to the name that "
        fix += "`forward` calls. Unfreezing would end the error, and the optimizer would still update nothing."
    elif learners := facts.names.frozen_group(held.intersection(found.frozen)):
        fix = f"The optimizer holds parameters of {learners}: unfreeze them with `.requires_grad_(True)` before this "
        fix += "forward pass."
    return Diagnosis(
        title=f"Everything behind the loss is frozen: {group}",
        details=f"The loss was computed from {group}, where `requires_grad` is False, and from plain data.{when}",
        fix=fix,
        patch=patch,
        site=place.site if place else facts.guess.freezing(found.frozen),
        label="frozen here",
        related=related,
        leaves=found.frozen,
    )


def _never_asked(facts: Facts, found: NoGradInputs) -> Diagnosis:
    meant = _meant_to_learn(facts, found)
    origins = [origin for op in meant or found.sources if (origin := named_start(facts, op, bool(meant)))]
    names = list(dict.fromkeys(f"`{name}`" for name, _ in origins if name))
    made = [site for _, site in origins if site]
    sure = bool(meant) or len(found.sources) == 1
    is_a_number = [math.prod(op.shape) for op in found.sources] == [1]
    if is_a_number and made and found.backward and found.backward.iteration > 1 and not meant:
        return _constant_loss(facts, made[0], found.backward)
    return Diagnosis(
        rests_on_a_gap=any(op.name == "input" for op in found.sources) or not found.sources,
        title=f"{listed(names)} never asked for a gradient"
        if sure and names
        else "Nothing behind the loss requires a gradient",
        details=f"No tensor behind {facts.names.the_loss(found.backward)} has `requires_grad=True`"
        + (f", not even {listed(names)}." if meant and names else "."),
        fix=f"Create {listed(names) if meant and names else 'the tensor that should learn'} with `requires_grad=True`, "
        "or as an `nn.Parameter`, before the forward pass."
        + " Then drop the `requires_grad` that hid the error."
        * bool(found.forced),
        patch=partial(ask, found, meant),
        site=made[0] if sure and made else None,
        label="made without `requires_grad=True`",
        related=[(site, "made without `requires_grad=True`") for site in made[:4]],
    )


def _constant_loss(facts: Facts, site: Site, backward: BackwardPass) -> Diagnosis:
    made = f"`{facts.code.expression(site)}`"
    return Diagnosis(
        title=f"In step {facts.step(backward):,} the loss is the constant {made}",
        details=f"Earlier steps had a graph. This one took another branch, and {made} is a new tensor with nothing "
        "behind it.",
        fix="Skip backward and the step when there is nothing to learn from, or make the zero from the model's output, "
        "as in `output.sum() * 0`.",
        site=site,
        label="a constant, with no graph",
    )


def _meant_to_learn(facts: Facts, found: NoGradInputs) -> list[Op]:
    """The sources that an optimizer holds, that `autograd.grad` asks about, or whose `.grad` is read later."""
    trace, backward = facts.trace, found.backward
    asked = {op.id for op in facts.flow.upstream([each.op or 0 for each in backward.asked] if backward else [])}
    held = {trace.leaves[key].storage for key in facts.timeline.held}
    forms = {op: _with_successors(facts, op) for op in found.sources}
    chosen = [op for op in forms if any(each.id in asked or each.storage in held for each in forms[op])]
    if chosen or not backward or not backward.place.site:
        return chosen
    named = ((op, origin[0]) for op in found.sources if (origin := named_start(facts, op, True)))
    return [op for op, name in named if name and facts.guess.is_grad_read_after(name, backward.place.site)]


def _with_successors(facts: Facts, op: Op) -> list[Op]:
    users = (facts.trace.ops[key] for key in facts.flow.users.get(op.id, ()))
    site = op.place.site
    return [op, *(user for user in users if user.place.site and site and user.place.site.line == site.line)]


RULE = Rule(
    code="nothing-requires-grad",
    group="no_graph",
    stage=Stage.GRAPH,
    check=check,
    summary="Everything that the loss depends on is frozen, or never asked for a gradient.",
    why="PyTorch records an operation only if one of its inputs requires grad. Parameters do from the start; plain "
    "tensors and frozen parameters do not. With no such input there is no graph.",
    rule_of_thumb="Set `requires_grad` on what should learn, before the forward pass, and never on the loss.",
    messages=[errors.NO_GRAPH],
    example="""
        net = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 1))
      - net.requires_grad_(False)
      + net[0].requires_grad_(False)
        net(torch.randn(4, 3)).square().mean().backward()
    """,
)
