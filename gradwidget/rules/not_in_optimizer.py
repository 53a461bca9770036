from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from gradwidget.analysis.drawing import Spot
from gradwidget.analysis.facts import Facts
from gradwidget.rules._base import Diagnosis, Rule, Stage
from gradwidget.trace import Op, Site

Why = Literal["rebuilt", "container", "unwrapped", "replaced", "later", "left out", "fixed"]


def check(facts: Facts) -> Iterator[Diagnosis]:
    trace, timeline = facts.trace, facts.timeline
    if not trace.updates:
        return
    stranded = [key for key, series in timeline.norms.items() if key not in timeline.held and any(n for _, n in series)]
    stepped = trace.updates[-1].id
    stranded = [key for key in stranded if timeline.norms[key][0][0].id < stepped and key not in timeline.maintained]
    stale = [key for key in timeline.trained - timeline.reached if trace.leaves[key].trainable]
    stale = (
        [key for key in stale if key not in facts.starving.uses and not trace.final.get(key)]
        if not _was_fed(facts, stale)
        else []
    )
    # Those that the optimizer of an older model holds, or that a replaced layer left behind.
    stranded += [key for key in _held_by_idle_optimizers(facts) if stale]
    groups: dict[tuple[Why, object], list[int]] = {}
    for key in stranded:
        if why := _why(facts, key, stale):
            groups.setdefault((why, _born_at(facts, key) if why == "rebuilt" else None), []).append(key)
    for (why, _), leaves in groups.items():
        yield _diagnose(facts, why, leaves, stale)


def _was_fed(facts: Facts, stale: list[int]) -> bool:
    """Gradients that are assigned by hand need no backward pass."""
    return any(clear.replaced and not clear.leaves.isdisjoint(stale) for clear in facts.trace.clears)


def _held_by_idle_optimizers(facts: Facts) -> list[int]:
    return [key for key in facts.timeline.norms if key in facts.timeline.held - facts.timeline.trained]


def _why(facts: Facts, key: int, stale: list[int]) -> Why | None:
    trace, timeline, names = facts.trace, facts.timeline, facts.names
    leaf, lineage = trace.leaves[key], names.lineage(trace.leaves[key].module)
    trained_roots = {names.root(each) for each in timeline.trained} - {None}
    if not leaf.is_parameter and _is_input(facts, key):
        return None
    if (leaf.is_parameter and leaf.born > timeline.completed[0].id) or _made_in_forward(facts, key):
        if len(timeline.norms[key]) == 1 and not leaf.name:
            return "rebuilt" if leaf.made and not _is_cut_off(facts, key) else None
    if _is_cut_off(facts, key):
        return None
    if names.root(key) in trained_roots:
        if not all(trace.modules[module].registered for module in lineage) or (
            leaf.is_parameter and not leaf.registered
        ):
            return "container"
        if not leaf.is_parameter:
            return "unwrapped"
    if any(trace.leaves[each].shape[1:] == leaf.shape[1:] and names.root(each) != names.root(key) for each in stale):
        return "replaced"
    made = [each for each, optimizer in trace.optimizers.items() if optimizer.steps and optimizer.made]
    if leaf.made and made and leaf.born > max(made) and names.root(key) in trained_roots:
        return "later"
    return "fixed" if _is_fixed_on_purpose(facts, key, trained_roots) else "left out"


def _made_in_forward(facts: Facts, key: int) -> bool:
    made = facts.trace.leaves[key].made
    return made is not None and made.module is not None and facts.trace.leaves[key].is_parameter


def _is_cut_off(facts: Facts, key: int) -> bool:
    """A leaf that stands on a cut is that cut's business."""
    return any(
        each.forced and each.forced.leaf and facts.trace.leaves[each.forced.leaf].made == facts.trace.leaves[key].made
        for each in facts.breaks
    )


def _is_input(facts: Facts, key: int) -> bool:
    """A plain tensor whose gradient is looked at, that is new at every step, or that is shaped like a batch."""
    trace, timeline = facts.trace, facts.timeline
    asked = {
        trace.ops[each.op].leaf for backward in timeline.samples for each in backward.asked if each.op in trace.ops
    }
    read = any(source.leaf == key and "clip_grad" not in op.place.via for op, source in timeline.reads)
    leaf = trace.leaves[key]
    if key in asked or read or (len(timeline.norms[key]) == 1 and (trace.steps > 1 or not leaf.name)):
        return True
    if leaf.module is not None:
        return False
    uses = facts.starving.uses.get(key, [])
    return (
        any(op.place.module is not None and op.place.via for op in uses)
        or (len(leaf.shape) > 1 and any(op.shape[:1] == leaf.shape[:1] or op.name == "__getitem__" for op in uses))
        or any("loss" in op.name for op in uses)
    )


def _is_fixed_on_purpose(facts: Facts, key: int, trained_roots: set[int | None]) -> bool:
    """A model that only passes gradients on: in eval mode, or a critic of what is trained, or under an input's search."""
    trace, names = facts.trace, facts.names
    lineage = names.lineage(trace.leaves[key].module)
    if not lineage:
        return False
    is_apart = lineage[-1] not in trained_roots
    if not trained_roots or (
        not trace.modules[lineage[0]].training and (is_apart or trace.modules[lineage[-1]].training)
    ):
        return True
    if not is_apart:
        return False
    family = [each for each in facts.timeline.norms if names.root(each) == lineage[-1]]
    uses = [op for each in family for op in facts.starving.uses.get(each, [])]
    trained = facts.flow.mask(facts.timeline.trained)
    after_trained = [op for op in uses if facts.flow.live[op.id] & trained]
    if not after_trained:
        return False
    return len(after_trained) < len(uses) or not _is_compared_with_data(facts, max(after_trained))


def _is_compared_with_data(facts: Facts, last_use: Op) -> bool:
    """A decoder's output is set against targets; a critic's output is the score itself, or is set against a constant."""
    flow, waiting, visited = facts.flow, [last_use], set()
    while waiting:
        op = waiting.pop()
        for other in facts.operands(op):
            if (
                not other.tracked
                and other.leaf is None
                and other.shape[:1] == last_use.shape[:1]
                and op is not last_use
            ):
                if not other.name.endswith(("_like", "ones", "zeros", "full", "fill_")):
                    return True
        users = [key for key in flow.users.get(op.id, ()) if key not in visited and flow.live[key]]
        visited.update(users)
        waiting += [flow.ops[key] for key in users]
    return any(facts.names.operation(other) for other in facts.operands(last_use) if other.holds == "int")


def _born_at(facts: Facts, key: int) -> Site | None:
    made = facts.trace.leaves[key].made
    return made.site if made else None


def _diagnose(facts: Facts, why: Why, leaves: list[int], stale: list[int]) -> Diagnosis:
    trace, names = facts.trace, facts.names
    update = trace.updates[-1]
    assert update.optimizer is not None
    optimizer, made = f"`{names.optimizer(update.optimizer)}`", trace.optimizers[update.optimizer].made
    group, born, built = names.group(leaves), _born_at(facts, leaves[0]), made.site if made else None
    if why == "rebuilt":
        group = f"`{facts.code.assigned(born) or facts.code.expression(born)}`"
    accounts: dict[Why, tuple[str, str, Site | None, str]] = {
        "rebuilt": (
            "They are created anew, with fresh random weights, in every forward pass.",
            "Create it once in `__init__`, before you build the optimizer. `nn.LazyLinear` works out its own input size.",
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
            f"{optimizer} still holds older tensors, which the loss no longer uses.",
            "Build the optimizer again after you create the model or replace a part of it.",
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
        f"No optimizer updates {group}",
        f"Gradients reach {group}, but no optimizer that steps holds those tensors, so they never change. {account}",
        fix,
        site,
        label,
        [(built, "the optimizer takes its parameters here"), (update.place.site, f"steps without {group}")],
        "note" if why == "fixed" else "warning",
        f"{group} stayed the same through training.",
        leaves=[*leaves, *(stale if why == "replaced" else [])],
        reason="held by the optimizer, but no longer used" if why == "replaced" else "",
        spot=Spot(backward, leaves=[key for key in leaves if key in backward.reached]),
    )


RULE = Rule(
    code="not-in-optimizer",
    stage=Stage.OPTIMIZER,
    check=check,
    kind="A tensor gets gradients, but no optimizer that steps holds it.",
    why="An optimizer keeps the list of tensors that it was given, and `.parameters()` finds only `nn.Parameter`s and "
    "modules that are attributes or in torch's containers. Backward works for the rest too, so nothing looks wrong.",
    rule_of_thumb="Finish the model first, with torch's own containers, and build the optimizer last.",
    broken="""
        net = nn.Sequential(nn.Linear(3, 3))
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        net.append(nn.Linear(3, 1))
        net(torch.randn(4, 3)).square().mean().backward()
        opt.step()
    """,
    repaired="""
        net = nn.Sequential(nn.Linear(3, 3))
        net.append(nn.Linear(3, 1))
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        net(torch.randn(4, 3)).square().mean().backward()
        opt.step()
    """,
)
