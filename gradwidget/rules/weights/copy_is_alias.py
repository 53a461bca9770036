from functools import partial

from gradwidget.data.settings import StaleCheckpoint
from gradwidget.data.trace import Site
from gradwidget.data.wording import counted
from gradwidget.fixes.builders.copy_is_alias import deep_copy
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import once_for_each_line
from gradwidget.source import feeding

_FIX = "Make a real copy, with `copy.deepcopy({})`."


def check(facts: Facts) -> Diagnoses:
    stale = (_checkpoint(facts, each) for each in facts.trace.stale_checkpoints)
    return once_for_each_line([*stale, _reference(facts)])


def _checkpoint(facts: Facts, stale: StaleCheckpoint) -> Diagnosis:
    call = facts.code.expression(stale.taken.site) or "state_dict()"
    return Diagnosis(
        title=f"`{call}` is kept as a checkpoint, and changes with the model",
        details=f"Its tensors share their memory with the weights. When it is used, {counted(stale.steps, 'step')} "
        "later, it holds the latest weights and not those from when it was taken.",
        fix=_FIX.format(call),
        site=stale.taken.site,
        label="makes no copy",
        related=[(stale.used.site, "gets the latest weights")],
        symptom="The best checkpoint scores just as the last model does.",
        patch=partial(deep_copy, stale.taken.site),
    )


def _reference(facts: Facts) -> Diagnosis | None:
    """Weights that are trained also run under `no_grad` on the way to the loss, there under another model's name."""
    flow, leaves, trained = facts.flow, facts.trace.leaves, facts.timeline.trained
    backward = next(
        (each for each in facts.timeline.completed if each.roots and not trained.isdisjoint(each.reached)), None
    )
    memory = {leaves[key].storage: key for key in trained if len(leaves[key].shape) > 1}
    behind = [
        op
        for op in flow.upstream(backward.roots if backward else ())
        if op.place.calls and not op.requires_grad and op.leaf is None
    ]
    uses = {
        op.place.stack: (op, each.leaf, memory[each.storage])
        for op in behind
        for each in flow.operands(op)
        if each.leaf is not None and each.storage in memory and each.storage
    }
    for op, own, key in uses.values():
        model = facts.names.module(facts.names.root(key) or op.place.model)
        other: tuple[str, Site | None] | None = None
        if own == key:
            other = feeding.other_name(facts, model, op.place) if op.switch else None
        elif facts.names.root(own) != facts.names.root(key) and _shares_all(facts, own, memory):
            other = facts.names.module(op.place.model), None
        if other and backward:
            name, site = other
            source = facts.code.expression(site) or model
            return Diagnosis(
                title=f"`{name}` is no copy of `{source}`: both have the very same weights",
                details=f"The loss takes `{name}` for a fixed reference, and every update changes it too.",
                fix=_FIX.format(source),
                site=site or facts.guess.assignment(name),
                label="gives the model a second name" if site else "shares the weights",
                related=[(op.place.stack[-1], "uses it as a reference")],
                symptom="The reference never differs from the model, so a loss that compares them stays the same.",
                concerns=backward.reached,
                patch=partial(deep_copy, site) if site else None,
            )
    return None


def _shares_all(facts: Facts, key: int, memory: dict[int, int]) -> bool:
    """Two models may well share an embedding or a trunk."""
    leaves = facts.trace.leaves
    own = [
        each
        for each in facts.trace.used_leaves
        if facts.names.root(each) == facts.names.root(key) and len(leaves[each].shape) > 1
    ]
    return all(leaves[each].storage in memory for each in own)


RULE = Rule(
    code="copy-is-alias",
    group="weights",
    stage=Stage.SETUP,
    check=check,
    summary="What is kept as a copy of a model is the model itself.",
    why="In Python, `=` gives an object another name and copies nothing. `state_dict()` makes a new dict, but its "
    "tensors share their memory with the model, and an optimizer updates that memory in place.",
    rule_of_thumb="Use `copy.deepcopy` for anything that must stay as it is now.",
    causes=["constant-output", "exploding-gradient", "learning-rate-too-high"],
    example="""
        import copy
        net = nn.Linear(4, 1)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
      - best = net.state_dict()
      + best = copy.deepcopy(net.state_dict())
        net(torch.randn(8, 4)).square().mean().backward()
        opt.step()
        net.load_state_dict(best)
    """,
)
