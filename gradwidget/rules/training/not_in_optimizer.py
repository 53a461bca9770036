from gradwidget.analysis.training import unoptimized_params
from gradwidget.analysis.training.unoptimized_params import Why
from gradwidget.data.trace import Site
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage


def check(facts: Facts) -> Diagnoses:
    reasons, stale = unoptimized_params.find(facts)
    groups: dict[tuple[Why, Site | None], list[int]] = {}
    for key, why in reasons.items():
        groups.setdefault((why, _born_at(facts, key) if why == "rebuilt" else None), []).append(key)
    for (why, _), leaves in groups.items():
        yield _diagnose(facts, why, leaves, stale)


def _born_at(facts: Facts, key: int) -> Site | None:
    made = facts.trace.leaves[key].made
    return made.site if made else None


def _diagnose(facts: Facts, why: Why, leaves: list[int], stale: list[int]) -> Diagnosis:
    trace, names = facts.trace, facts.names
    update = trace.optimizer_steps[-1]
    assert update.optimizer is not None
    optimizer, made = f"`{names.optimizer(update.optimizer)}`", trace.optimizers[update.optimizer].made
    group, born, built = names.group(leaves), _born_at(facts, leaves[0]), made.site if made else None
    built = built or facts.guess.assignment(names.optimizer(update.optimizer))
    if why in ("container", "unwrapped"):
        born = facts.guess.definition(leaves[0])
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
    backward = max(
        (each for key in leaves[:20] for each, _ in facts.timeline.norms[key]), key=lambda each: bool(each.flows)
    )
    return Diagnosis(
        title=f"No optimizer updates {group}",
        details=f"Gradients reach {group}, but no optimizer that steps holds those tensors, so they never change. "
        f"{account}",
        fix=fix,
        site=site,
        label=label,
        related=[(built, "the optimizer takes its parameters here"), (update.place.site, f"steps without {group}")],
        severity="note" if why == "fixed" else "warning",
        symptom=f"{group} stayed the same through training.",
        leaves=[*leaves, *(stale if why == "replaced" else [])],
        reason="held by the optimizer, but no longer used" if why == "replaced" else "",
        spot=Spot(backward, leaves=[key for key in leaves if key in backward.reached]),
    )


RULE = Rule(
    code="not-in-optimizer",
    stage=Stage.OPTIMIZER,
    check=check,
    summary="A tensor gets gradients, but no optimizer that steps holds it.",
    why="An optimizer keeps the list of tensors that it was given, and `.parameters()` finds only `nn.Parameter`s and "
    "modules that are attributes or in torch's containers. Backward works for the rest too, so nothing looks wrong.",
    rule_of_thumb="Finish the model first, with torch's own containers, and build the optimizer last.",
    example="""
        net = nn.Sequential(nn.Linear(3, 3))
      + net.append(nn.Linear(3, 1))
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
      - net.append(nn.Linear(3, 1))
        net(torch.randn(4, 3)).square().mean().backward()
        opt.step()
    """,
)
