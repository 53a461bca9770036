from collections import Counter
from dataclasses import replace
from functools import partial

from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.analysis.learning.progress import movement
from gradwidget.analysis.training.turns import REPEATED
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes.builders.weights_not_updated import write_in_place
from gradwidget.fixes.calls import call_it
from gradwidget.fixes.updates import add_step, update_in_place
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage, errors, raised_at
from gradwidget.rules._learning import once_for_each_line
from gradwidget.rules.update import _precision
from gradwidget.source import readings
from gradwidget.source.code import text
from gradwidget.source.frames import Frames
from gradwidget.source.readings import uncalled_step


def check(facts: Facts) -> Diagnoses:
    yield from map(partial(_rebound, facts), (each for each in facts.blocked if each.cut.kind == "update"))
    yield from _on_copies(facts)
    yield from _precision.rounded_away(facts)
    passes = [each for each in facts.timeline.completed if each.samples]
    if len(passes) < REPEATED:
        return
    idle = [] if facts.failure else [key for key in facts.trace.optimizers if not facts.timeline.stepped[key]]
    found = [
        *_never_assigned(facts, _unmoved(facts, passes)),
        *(each for key in idle for each in _step_left_out(facts, key)),
    ]
    for each in found:
        each = replace(
            each, symptom="The loop runs without error, and the weights do not learn.", reason="never updated"
        ).adding(f" So {facts.names.group(each.leaves)} gets gradients again and again, and is never updated.")
    yield from once_for_each_line(found)


def _rebound(facts: Facts, found: BlockedGradient) -> Diagnosis:
    name = facts.code.assigned(found.cut.site) or "w"
    return Diagnosis(
        title=f"The update makes a new tensor, and leaves the old `{name}` as it is",
        details=f"Under `no_grad` this line makes a new tensor and gives it the name `{name}`. The old one required "
        "grad; the new one does not, so the next loss has no graph.",
        fix=f"Change the tensor in place, still under `no_grad`: `{name} -= lr * {name}.grad`. Then clear its "
        "gradient.",
        site=found.cut.site,
        label="makes a new tensor, with `requires_grad=False`",
        related=[raised_at(facts, "so the next backward has no graph to follow")],
        severity="error",
        spot=Spot(found.backward, ops=found.cut.ops, mark="cut"),
        patch=partial(update_in_place, found.cut.site),
    )


def _on_copies(facts: Facts) -> Diagnoses:
    """A step is written into a fresh clone of a weight, which nothing ever reads."""
    flow, updated = facts.flow, {key for _, key in facts.timeline.leaf_writes} | facts.timeline.trained
    found: dict[int, list[tuple[Op, Op]]] = {}
    for op in (each for each in facts.timeline.ops if each.writes and is_a(each.name, "sum") and each.inputs[1:]):
        copy = flow.operands(op)[0]
        if copy.name == "clone" and op.id in flow.from_gradient and not flow.users.get(op.id):
            sources = flow.upstream(
                copy.inputs, lambda each: is_a(each.name, "handle", "view", "cut") or each.leaf is not None
            )
            if key := next((each.leaf for each in sources if each.leaf not in (None, *updated)), None):
                found.setdefault(key, []).append((op, copy))
    if leaves := sorted(key for key, each in found.items() if len(each) >= REPEATED):
        (update, copy), group = found[leaves[0]][0], facts.names.group(leaves)
        yield Diagnosis(
            title=f"The updates go into copies of {group}",
            details="Each step changes a new `clone` of the weights, and nothing reads that clone afterwards.",
            fix="Update the weights themselves, under `torch.no_grad()`. `detach()` with no `clone()` shares "
            "their memory.",
            site=copy.place.site,
            label="makes the copy",
            related=[(update.place.site, "updates the copy")],
            symptom="The loop runs without error, and the weights do not learn.",
            leaves=leaves,
            reason="only a copy is updated",
        )


def _unmoved(facts: Facts, passes: list[BackwardPass]) -> frozenset[int]:
    """The leaves that have gradients in pass after pass, and end as they began."""
    seen = Counter(key for each in passes for key in each.samples)
    found = set()
    for key in (key for key, count in seen.items() if count >= REPEATED):
        first, *later = (each.samples for each in passes if key in each.samples)
        moves = [movement(first, each, frozenset([key])) for each in (*later[-1:], facts.trace.final_samples)]
        if any(moves) and all(each.overall == 0 for each in moves if each):
            found.add(key)
    return frozenset(found)


def _never_assigned(facts: Facts, still: frozenset[int]) -> Diagnoses:
    """`w - lr * w.grad` is computed, and the result is not used for anything."""
    flow, owners = facts.flow, {facts.trace.leaves[key].storage: key for key in still}
    lost: dict[int, list[Op]] = {}
    for op in facts.timeline.ops:
        if (
            op.id in flow.from_gradient
            and not op.writes
            and (is_a(op.name, "sum") or op.name in ("addcdiv", "addcmul"))
        ):
            key = next(
                (
                    owners[each.storage]
                    for each in flow.operands(op)
                    if each.storage in owners and each.shape == op.shape
                ),
                None,
            )
            uses = flow.downstream([op.id], lambda each: is_a(each.name, "handle", "view"))
            if key is not None and all(is_a(each.name, "handle", "view") or each.name == "zero_" for each in uses):
                lost.setdefault(key, []).append(op)
    if not (lost := {key: ops for key, ops in lost.items() if len(ops) >= REPEATED}):
        return
    op = min(ops[0] for ops in lost.values())
    name = facts.code.assigned(op.place.site)
    yield Diagnosis(
        title="The update makes a new tensor, and leaves the weights as they are",
        details=f"The assignment only points the name `{name}` at the new tensor."
        if name
        else f"`{op.name}` returns its result, and nothing keeps it.",
        fix="Change the weights in place, under `torch.no_grad()`: `w -= lr * w.grad`.",
        site=op.place.site,
        label="the result never reaches the weights",
        leaves=sorted(lost),
        patch=partial(write_in_place, [ops[0] for ops in lost.values()]),
    )


def _step_left_out(facts: Facts, key: int) -> Diagnoses:
    """The run shows that an optimizer takes no step; the source shows the line that was meant to take it."""
    held, name = facts.trace.optimizers[key].held, facts.names.optimizer(key)
    passes = [each for each in facts.timeline.completed if not held.isdisjoint(each.reached)]
    if len(passes) < REPEATED:
        return
    leaves, sites = sorted(held & facts.timeline.reached), {each.place.site: each.place for each in passes}
    if node := uncalled_step(facts, sites, name):
        yield Diagnosis(
            title=f"`{text(node)}` lacks its parentheses, so it is never called",
            details="Without them Python looks the method up, and does nothing with it.",
            fix=f"Write `{text(node)}()`.",
            site=facts.code.site(node),
            label="names the method, and does not call it",
            leaves=leaves,
            patch=partial(call_it, node),
        )
        return
    scheduler, frames = readings.scheduler(facts, key), Frames(facts.code)
    loops = {each for place in sites.values() for each in frames.loops(place.stack)}
    calls = [
        each for each in (scheduler.steps if scheduler else ()) if not loops.isdisjoint(facts.code.ancestors(each))
    ]
    if calls and held.isdisjoint(facts.timeline.trained):
        yield Diagnosis(
            title=f"The scheduler steps, and `{name}` never does",
            details="A scheduler only changes the learning rate. It is the optimizer that changes the weights.",
            fix=f"Call `{name}.step()` after backward, and the scheduler's `step()` after that.",
            site=facts.code.site(calls[0]),
            label="changes only the learning rate",
            leaves=leaves,
            patch=partial(add_step, key, passes[0]),
        )


RULE = Rule(
    code="weights-not-updated",
    group="update",
    stage=Stage.SETUP,
    check=check,
    summary="Gradients are computed, but the update never reaches the weights.",
    why="Backward only fills in `.grad`. The weights change when `optimizer.step()` is called, or when they are "
    "written in place; `w = w - lr * w.grad` makes a new tensor, which the model does not hold.",
    rule_of_thumb="If the loss is the same to the last digit, print a weight before and after the update.",
    messages=[errors.NO_GRAPH],
    causes=[
        "missing-zero-grad",
        "grad-read-at-wrong-time",
        "step-order",
        "not-in-optimizer",
        "non-leaf-grad",
        "nothing-requires-grad",
    ],
    example="""
        net, x = nn.Linear(3, 1), torch.randn(8, 3)
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(5):
            opt.zero_grad()
            net(x).square().mean().backward()
      -     opt.step
      +     opt.step()
    """,
)
