import math
from collections.abc import Iterable, Sequence
from functools import partial

from gradwidget.analysis.learning.course import ENOUGH_STEPS
from gradwidget.analysis.learning.progress import movement
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, OptimizerStep, Place, Site
from gradwidget.fixes.builders.reset_every_step import move_above_the_loop
from gradwidget.fixes.layers import build_once
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Stage
from gradwidget.rules._learning import SYMPTOM, once_for_each_line

TIMES = 3  # twice may be a trial and the real thing
_RANDOM = ("uniform_", "normal_", "randn", "rand", "trunc_normal_", "kaiming_uniform_")


def check(facts: Facts) -> Diagnoses:
    if not facts.timeline.updates:
        return iter(())
    found = [*_weights_made_anew(facts)][:1] or [*_weights_overwritten(facts)][:1] or _optimizer_made_anew(facts)
    return once_for_each_line(found)


def _weights_made_anew(facts: Facts) -> Diagnoses:
    leaves, timeline = facts.trace.leaves, facts.timeline
    lines: dict[object, list[int]] = {}
    for key, leaf in leaves.items():
        if leaf.made and leaf.made.stack and key in timeline.norms and facts.is_a_weight(key):
            lines.setdefault((leaf.made.stack, leaf.shape), []).append(key)
    updates = {
        key: [each for each in timeline.updates if key in each.had_grad]
        for keys in lines.values()
        if len(keys) >= TIMES
        for key in keys
    }
    rebuilt = [keys for keys in lines.values() if len(keys) >= TIMES and _is_thrown_away(facts, keys, updates)]
    if not rebuilt:
        return
    # A norm layer starts from constants, and so is blamed only along with a layer that starts at random.
    functions = {_function_of(leaves[keys[0]].made) for keys in rebuilt}
    rebuilt += [
        keys
        for keys in lines.values()
        if len(keys) >= TIMES
        and keys not in rebuilt
        and _function_of(leaves[keys[0]].made) in functions
        and all(len(updates[key]) <= 1 for key in keys)
    ]
    first, every = rebuilt[0][0], [key for keys in rebuilt for key in keys]
    made, use = leaves[first].made or Place(), timeline.uses.get(first, [None])[0]
    site = _line_in_the_loop(made, [timeline.norms[first][0][0].place, *([use.place] if use else [])])
    name = facts.code.assigned(site) or facts.code.expression(site)
    is_in_forward = bool(site and site.function.endswith(".forward"))
    yield Diagnosis(
        title=f"`{name}` is made anew for every step",
        details="Each time it starts from new weights, which get "
        + ("one update" if updates[first] else "no update")
        + " and are then dropped. Nothing that it learns is kept.",
        fix="Build it once, in `__init__`, so that the optimizer holds its parameters too."
        if is_in_forward
        else "Build it once, above the loop, together with its optimizer.",
        site=site,
        label="runs again in every step",
        related=[(made.site, "makes new weights")],
        symptom=SYMPTOM,
        leaves=every,
        reason="made anew for every step",
        patch=(partial(build_once, every))
        if is_in_forward
        else partial(move_above_the_loop, [site, *_optimizer_sites(facts, every)], timeline.norms[first][0][0].place),
    )


def _function_of(made: Place | None) -> object:
    return made and made.site and (made.site.file, made.site.function)


def _is_thrown_away(facts: Facts, keys: list[int], updates: dict[int, list[OptimizerStep]]) -> bool:
    leaves, timeline = facts.trace.leaves, facts.timeline
    steps = [{facts.step(each) for each, _ in timeline.norms[key]} for key in keys]
    is_short_lived = all(len(each) == 1 and len(updates[key]) <= 1 for key, each in zip(keys, steps, strict=True))
    if not is_short_lived or len(set().union(*steps)) < TIMES or not all(leaves[key].gone for key in keys[: TIMES - 1]):
        return False
    if any(each.kind == "LBFGS" and not each.held.isdisjoint(keys) for each in facts.trace.optimizers.values()):
        return False  # its one step is a whole fit
    if len({each.rates for key in keys for each in updates[key]}) >= TIMES:
        return False  # one step at each of several rates is a comparison
    storages = {leaves[key].storage for key in keys}
    starts = [
        op.name
        for op in timeline.ops
        if op.storage in storages and op.id not in facts.flow.from_gradient and (op.writes or not op.inputs)
    ]
    if leaves[keys[0]].module is not None:  # a copy of a model carries on what that has learned
        return any(name in _RANDOM for name in starts) and "copy_" not in starts
    # An attack starts afresh for each batch, and then uses what its one step gave.
    updated = {leaves[key].storage: each.id for key in keys for each in updates[key]}
    reads = (op for op in timeline.ops if not is_a(op.name, "handle", "to python", "no result") and not op.writes)
    is_read_later = any(op.id > updated.get(each.storage, math.inf) for op in reads for each in facts.flow.operands(op))
    return all(updates[key] for key in keys[:-1]) and not is_read_later


def _line_in_the_loop(made: Place, running: Sequence[Place]) -> Site | None:
    """Past the constructors and helpers: the first frame of a function that the step itself runs in."""
    functions = {(site.file, site.function) for place in running for site in place.stack}
    return next((site for site in made.stack if (site.file, site.function) in functions), made.site)


def _optimizer_sites(facts: Facts, leaves: list[int]) -> list[Site | None]:
    made = (each.made for each in facts.trace.optimizers.values() if each.made and not each.held.isdisjoint(leaves))
    return list(dict.fromkeys(each.site for each in made))


def _weights_overwritten(facts: Facts) -> Diagnoses:
    """The weights are initialised or loaded again between every two updates."""
    timeline, lines = facts.timeline, dict[Place, list[tuple[Op, int]]]()
    for op, leaf in timeline.leaf_writes:
        is_whole = math.prod(op.shape) == math.prod(facts.trace.leaves[leaf].shape) and len(op.shape) > 1
        if (
            (op.name in _RANDOM or op.name == "copy_")
            and is_whole
            and leaf in timeline.trained
            and facts.trace.leaves[leaf].registered
            and op.id not in facts.flow.from_gradient
        ):
            lines.setdefault(op.place._replace(module=None, calls=()), []).append((op, leaf))
    for place, writes in lines.items():
        op, leaf = writes[0]
        steps = sorted({facts.step(facts.flow.iteration_of(each.id)) for each, key in writes if key == leaf})
        passes = [each for each, _ in timeline.norms.get(leaf, ()) if leaf in each.samples][:TIMES]
        if len(steps) < TIMES or len(passes) < TIMES:
            continue
        period = steps[1] - steps[0]
        if steps[2] - steps[1] != period or (period > 1 and not _never_gets_going(facts, op, leaf, period)):
            continue
        often = "in every step" if period == 1 else f"every {period} steps"
        moved = movement(passes[-2].samples, passes[-1].samples, frozenset([leaf]))
        rates = {each.rates for each in timeline.updates if leaf in each.held}
        if op.name != "copy_" or (moved and not facts.failure and moved.overall == 0 and len(rates) == 1):
            leaves = sorted({key for _, key in writes})
            site = _line_in_the_loop(
                place, [passes[0].place, *(each.place for each in timeline.uses.get(leaf, [])[:1])]
            )
            yield Diagnosis(
                title=f"The loop {'loads' if op.name == 'copy_' else 'initialises'} {facts.names.group(leaves)} again "
                + often,
                details="This overwrites what the updates before it have learned.",
                fix="Do it once, above the loop.",
                site=site,
                label=f"runs again {often}",
                related=[(place.site, "overwrites the weights")],
                symptom=SYMPTOM,
                concerns=leaves,
                patch=partial(move_above_the_loop, [site], passes[0].place)
                if _one_line(lines, passes[0].place)
                else None,
            )


def _never_gets_going(facts: Facts, write: Op, leaf: int, period: int) -> bool:
    """Folds and seeds start afresh too, but each of them trains for long enough to learn something."""
    training = next((each for each in facts.trainings if leaf in each.held), None)
    if training is None or training.chance is None or write.name == "copy_" or period >= ENOUGH_STEPS:
        return False
    has_one_rate = len({each.rates for each in training.updates}) == 1
    return has_one_rate and training.is_at_chance and training.steps == facts.step.total >= ENOUGH_STEPS


def _one_line(places: Iterable[Place], step: Place) -> bool:
    return len({_line_in_the_loop(each, [step]) for each in places}) == 1


def _optimizer_made_anew(facts: Facts) -> Diagnoses:
    lines: dict[object, list[int]] = {}
    for key, each in facts.trace.optimizers.items():
        if each.made and each.has_state and facts.timeline.stepped[key]:
            lines.setdefault((each.made.stack, each.held), []).append(key)
    for keys in lines.values():
        first = facts.trace.optimizers[keys[0]]
        is_weights = (
            len(first.held) > 1
            or any(facts.trace.leaves[key].registered for key in first.held)
            or len(facts.timeline.updates) == len(keys)
        )
        if (
            len(keys) >= TIMES
            and first.made
            and is_weights
            and all(facts.timeline.stepped[key] == 1 for key in keys)
            and first.kind != "LBFGS"
        ):
            step = next(each.place for each in facts.timeline.updates if each.optimizer == keys[0])
            yield Diagnosis(
                title=f"`{facts.names.optimizer(keys[-1])}` is made anew for every step",
                details=f"`{first.kind}` keeps running averages of the gradients here, and a new optimizer starts "
                "without them. So every update is a first step.",
                fix='Build the optimizer once, above the loop. To change its rate, set `param_groups[0]["lr"]`.',
                site=_line_in_the_loop(first.made, [step]),
                label="runs again in every step",
                related=[(step.site, "its only step")],
                symptom="The loss falls at first, and then jitters and does not settle.",
                concerns=first.held,
                patch=partial(move_above_the_loop, [first.made.site], step),
            )


RULE = Rule(
    code="reset-every-step",
    group="update",
    stage=Stage.SETUP,
    check=check,
    summary="The model, a layer, its weights or an optimizer is made anew in every step.",
    why="What a model has learned is in its parameters, and what an optimizer has learned is in its state. Calling a "
    "constructor again makes new ones, and the old ones are dropped without a word.",
    rule_of_thumb="Build the model and the optimizer once, above the loop, and every layer in `__init__`.",
    causes=["unused-parameter", "graph-kept-alive", "not-in-optimizer"],
    example="""
        x = torch.randn(8, 3)
      + net = nn.Linear(3, 1)
      + opt = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(5):
      -     net = nn.Linear(3, 1)
      -     opt = torch.optim.SGD(net.parameters(), lr=0.1)
            opt.zero_grad()
            net(x).square().mean().backward()
            opt.step()
    """,
)
