from functools import partial

from gradwidget.analysis.training import unoptimized_params, wrong_network
from gradwidget.analysis.training.unoptimized_params import Why
from gradwidget.analysis.training.wrong_network import MixUp
from gradwidget.data.trace import OptimizerStep, Site
from gradwidget.fixes.builders import not_in_optimizer, registering
from gradwidget.fixes.layers import build_once
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Repair, Rule, Spot, Stage, errors
from gradwidget.rules._learning import built_at
from gradwidget.source.readings import cell_to_run_again


def check(facts: Facts) -> Diagnoses:
    reasons, stale = unoptimized_params.find(facts)
    if rebuilt := _rebuilt_in_another_cell(facts, [key for key, why in reasons.items() if why == "replaced"], stale):
        yield rebuilt
        return
    for found in wrong_network.find(facts):
        yield _mixed_up(facts, found)
        reasons = {key: why for key, why in reasons.items() if key not in found.leaves}
    groups: dict[tuple[Why, Site | None], list[int]] = {}
    for key, why in reasons.items():
        groups.setdefault((why, _born_at(facts, key) if why == "rebuilt" else None), []).append(key)
    for (why, _), leaves in groups.items():
        yield _diagnose(facts, why, leaves, stale)


def _rebuilt_in_another_cell(facts: Facts, leaves: list[int], stale: list[int]) -> Diagnosis | None:
    root = facts.names.root(leaves[0]) if leaves else None
    if root is None or not (update := facts.trace.optimizer_steps[-1]).place.stack:
        return None
    model, name, built = facts.names.module(root), facts.names.optimizer(update.optimizer), _built_at(facts, update)
    if not (cell := cell_to_run_again(facts, built, model, update.place.stack[-1])):
        return None
    return Diagnosis(
        title=f"`{model}` was built again, and `{name}` still holds the parameters of the old one",
        details=f"An optimizer keeps the tensors that it was given. Gradients reach the new `{model}`, and the steps "
        "change the old one.",
        fix=f"Run {cell} again, so that `{name}` is built from the new `{model}`.",
        site=built_at(facts, root) or built,
        label="makes new parameters",
        related=[(built, "took the parameters of the old model"), (update.place.site, f"steps without `{model}`")],
        symptom=f"`{model}` stayed the same through training.",
        leaves=[*leaves, *stale],
        reason=f"`{name}` holds the parameters of an earlier `{model}`",
    )


def _mixed_up(facts: Facts, found: MixUp) -> Diagnosis:
    names, update = facts.names, found.update
    name, group, held = names.optimizer(update.optimizer), names.group(found.leaves), names.group(update.held)
    graph = facts.flow.in_graph(found.backward.roots)
    use = next((op for op in graph if any(each.leaf in found.leaves for each in facts.flow.operands(op))), None)
    functions = {(site.file, site.function) for site in found.backward.place.stack}
    call = [site for site in (use.place.stack if use else ()) if (site.file, site.function) in functions][:1]
    spans = [(_built_at(facts, update), f"takes the parameters of {held}"), *((site, f"uses {group}") for site in call)]
    fix = f"Build `{name}` from the parameters of {group}."
    patch = partial(not_in_optimizer.exchange, found.leaves, update, spans[0][0])
    if found.are_alike and call and all(map(facts.role.is_a_copy, found.leaves)):
        spans.reverse()
        fix = f"Compute this with {held}; {group} is only a copy of it."
        patch = partial(not_in_optimizer.use_the_original, found, call[0])
    return Diagnosis(
        title=f"The loss trains {group}, but `{name}` updates {held}",
        details=f"Backward gives gradients to {group}, which no optimizer holds. The step after it changes {held}.",
        fix=fix,
        patch=patch,
        site=spans[0][0],
        label=spans[0][1],
        related=[*spans[1:], (update.place.site, f"steps without {group}")],
        symptom=f"{group} stayed the same through training.",
        leaves=[*found.leaves, *(update.held - facts.grads.ever_updated)],
        reason=f"`{name}` holds one network, and the loss trains the other",
        stage=Stage.SETUP,
        concerns=update.held,
        spot=Spot(found.backward, leaves=found.leaves),
    )


def _built_at(facts: Facts, update: OptimizerStep) -> Site | None:
    made = facts.trace.optimizers[update.optimizer or 0].made
    return (made.site if made else None) or facts.guess.assignment(facts.names.optimizer(update.optimizer))


def _born_at(facts: Facts, key: int) -> Site | None:
    made = facts.trace.leaves[key].made
    return made.site if made else None


def _diagnose(facts: Facts, why: Why, leaves: list[int], stale: list[int]) -> Diagnosis:
    trace, names = facts.trace, facts.names
    meant = facts.turns.pass_meant_for(leaves) if len(facts.turns.by_line) > 1 else None
    update = next((each for each in trace.optimizer_steps if meant and each.id > meant.id), trace.optimizer_steps[-1])
    assert update.optimizer is not None
    optimizer, built = f"`{names.optimizer(update.optimizer)}`", _built_at(facts, update)
    group, born = names.group(leaves), _born_at(facts, leaves[0])
    if why in ("container", "unwrapped"):
        born, holder = facts.guess.definition(leaves[0]), registering.holder_of(facts, leaves[0])
        if holder and (born is None or born.guessed):  # the run names the class and the attribute, and one line sets it
            born = facts.code.site(holder)
    if why == "replaced" and built and trace.leaves[leaves[0]].born < update.optimizer:
        born = None  # they were there to be had, and the optimizer was given others
    if why == "rebuilt":
        group = f"`{facts.code.assigned(born) or facts.code.expression(born)}`"
    accounts: dict[Why, tuple[str, str, Site | None, str]] = {
        "rebuilt": (
            "They are created anew, with fresh random weights, in every forward pass.",
            "Create it once in `__init__`, before you build the optimizer. `nn.LazyLinear` finds its own input size.",
            born, "a new layer at every call",
        ),
        "container": (
            "`.parameters()` does not look into a plain Python list or dict.",
            "Use `nn.ModuleList`, `nn.ModuleDict` or `nn.ParameterList`, then build the optimizer again.",
            born, "kept in a plain container",
        ),
        "unwrapped": (
            "`.parameters()` yields only `nn.Parameter`s, and `requires_grad=True` does not make a tensor one.",
            "Wrap it in `nn.Parameter(...)`, then build the optimizer again.",
            born, "not wrapped in `nn.Parameter`",
        ),
        "replaced": (
            f"{optimizer} holds other tensors, which the loss no longer uses.",
            "Build the optimizer from the model that you train, and again whenever you replace that or a part of it.",
            born or built, "the optimizer does not know these" if born else "holds other parameters",
        ),
        "later": (
            f"They were created after {optimizer} had taken its list of parameters.",
            "Build the optimizer after the model is complete, or call `add_param_group`.",
            born, "created after the optimizer",
        ),
        "left out": (
            f"They were not among the parameters that {optimizer} was given.",
            "Hand them to the optimizer too. If they should stay fixed, say so with `.requires_grad_(False)`.",
            built, "built without them",
        ),
        "fixed": (
            "That part seems meant to stay fixed.",
            "Nothing, if it should stay fixed; `.requires_grad_(False)` would save the work.",
            None, "",
        ),
    }  # fmt: skip
    account, fix, site, label = accounts[why]
    made = trace.leaves[leaves[0]].made
    if why in ("later", "left out") and made and made.module is not None:
        account = f"They are created during the first forward pass, after {optimizer} has taken its list of parameters."
        fix = "Create them in `__init__`, or run the model once on a batch before you build the optimizer."
        site, label = born, "created in the forward pass"
    patches: dict[Why, Repair] = {
        "rebuilt": partial(build_once, leaves),
        "container": partial(registering.register, leaves, update),
        "unwrapped": partial(registering.register, leaves, update),
        "replaced": partial(not_in_optimizer.build_later if born else not_in_optimizer.exchange, leaves, update, built),
        "later": partial(not_in_optimizer.build_later, leaves, update, built),
        "left out": partial(not_in_optimizer.hand_over, leaves, update, built),
    }
    backward = max(
        (each for key in leaves[:20] for each, _ in facts.timeline.norms[key]), key=lambda each: bool(each.flows)
    )
    return Diagnosis(
        title=f"No optimizer updates {group}",
        details=f"Gradients reach {group}, but no optimizer that steps holds those tensors, so they never change. "
        f"{account}",
        fix=fix,
        patch=patches.get(why),
        site=site,
        label=label,
        related=[(built, "the optimizer takes its parameters here"), (update.place.site, f"steps without {group}")],
        severity="note" if why == "fixed" else "warning",
        symptom=f"{group} stayed the same through training.",
        leaves=[*leaves, *(stale if why == "replaced" else [])],
        reason="held by the optimizer, but no longer used" if why == "replaced" else "",
        spot=Spot(backward, leaves=[key for key in leaves if key in backward.reached]),
        rests_on_a_gap=any(each.leaf in leaves for each in facts.timeline.ops if each.name == "rewrap"),
        may_start_later=facts.is_cut_short and why == "left out" and facts.pending.will_call((), "parameters"),
    )


RULE = Rule(
    code="not-in-optimizer",
    group="training",
    stage=Stage.OPTIMIZER,
    check=check,
    summary="A tensor gets gradients, but no optimizer that steps holds it.",
    why="An optimizer keeps the list of tensors that it was given, and `.parameters()` finds only `nn.Parameter`s and "
    "modules that are attributes or in torch's containers. Backward works for the rest too, so nothing looks wrong.",
    rule_of_thumb="Finish the model first, with torch's own containers, and build the optimizer last.",
    messages=[errors.NOTHING_TO_UNSCALE],
    causes=["missing-zero-grad", "step-order"],
    example="""
        net = nn.Sequential(nn.Linear(3, 3))
      + net.append(nn.Linear(3, 1))
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
      - net.append(nn.Linear(3, 1))
        net(torch.randn(4, 3)).square().mean().backward()
        opt.step()
    """,
)
