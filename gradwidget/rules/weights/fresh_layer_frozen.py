from dataclasses import replace

from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._settings import at_setting, setting


def check(facts: Facts) -> Diagnoses:
    leaves, flow, completed = facts.trace.leaves, facts.flow, facts.timeline.completed
    roots = next((each.roots for each in completed if each.roots), ())
    operands = (each for op in flow.upstream(roots, lambda op: op.leaf is None) for each in flow.operands(op))
    used = {op.leaf for op in operands if op.leaf is not None and not leaves[op.leaf].trainable}
    loaded = [key for key in used if leaves[key].origin == "loaded"]
    head = setting(facts, "frozen head")
    # A fixed random layer is frozen by a line of its own. One that froze the loaded layers too has swept it along.
    swept = {leaves[key].frozen and leaves[key].frozen.site for key in loaded}  # type: ignore[union-attr]
    fresh = [
        key
        for key in sorted(used)
        if (leaf := leaves[key]).is_parameter
        and (
            leaf.origin == "fresh" or (not leaf.origin and leaf.made and not head and _is_built_by_the_user(facts, key))
        )
        if (leaf.frozen and leaf.frozen.site) in swept and facts.names.root(key) in map(facts.names.root, loaded[:1])
    ]
    if (
        not any(len(leaves[key].shape) > 1 for key in fresh)
        or not facts.timeline.updates
        or not _is_trained_with(facts, loaded[0])
    ):
        return
    group, place = facts.names.frozen_group(fresh), leaves[fresh[0]].frozen
    diagnosis = Diagnosis(
        title=f"{group} has random weights, and is frozen along with the loaded ones",
        details="It was not in the checkpoint, so it has never been trained, and now it cannot be.",
        fix=f"Unfreeze {group} with `.requires_grad_(True)` before you build the optimizer.",
        site=place.site if place else facts.guess.freezing(fresh),
        label="freezes the new layer too",
        symptom="The loss falls slowly or not at all.",
        leaves=fresh,
        reason="frozen, with random weights",
        concerns=facts.timeline.reached,
    )
    if head:
        names = dict.fromkeys(facts.names.leaf(key).split(".")[-2] for key in fresh)
        value = head.better or "[" + ", ".join(f'"{name}"' for name in names) + "]"
        diagnosis = replace(
            diagnosis,
            fix=f"Pass `{head.name}={value}` to `{head.call}`"
            + ", along with the names that it has" * bool(head.value)
            + ". PEFT then trains the new layer, and saves it with the adapter. It would not save a layer that you "
            "unfreeze by hand.",
        )
        diagnosis = at_setting(facts, diagnosis, head, "" if head.value else value)
    yield diagnosis


def _is_built_by_the_user(facts: Facts, key: int) -> bool:
    """A library may load weights in ways that are out of view."""
    made = facts.trace.leaves[key].made
    is_written = any(leaf == key and op.name == "copy_" for op, leaf in facts.timeline.leaf_writes)
    return (
        made is not None and made.is_through("__init__") and not is_written and not facts.trace.leaves[key].born_frozen
    )


def _is_trained_with(facts: Facts, key: int) -> bool:
    """Else the whole model is fixed, as a teacher or a judge is."""
    return facts.names.root(key) in map(facts.names.root, facts.timeline.trained)


RULE = Rule(
    code="fresh-layer-frozen",
    group="weights",
    stage=Stage.SETUP,
    check=check,
    summary="A new layer with random weights is frozen together with the pretrained ones.",
    why="A checkpoint has no weights for a new task's head, so the head starts at random. A loop over "
    "`model.parameters()`, or `get_peft_model`, freezes it like everything else.",
    rule_of_thumb="After you freeze a model, print the names of the parameters that still require grad.",
    causes=["vanishing-gradient", "zero-gradient"],
    example="""
        net = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.Linear(8, 2))
        net.load_state_dict(net[:2].state_dict(), strict=False)
      - net.requires_grad_(False)
      + net[0].requires_grad_(False)
        net[1].requires_grad_(True)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        net(torch.randn(8, 4)).square().mean().backward()
        opt.step()
    """,
)
