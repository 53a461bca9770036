"""The curves of a run: each loss, and the learning rate of each parameter group."""

import math
from collections.abc import Iterator
from itertools import islice

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.batches import score_of
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.data.schema import Curve, Reading
from gradwidget.data.wording import listed
from gradwidget.diagnose.loss_terms import loss_name
from gradwidget.diagnose.series import series

MOST_LOSSES, MOST_RATES = 16, 16


def curves(facts: Facts) -> tuple[Curve, ...]:
    histories = facts.histories[:MOST_LOSSES]
    losses = [*filter(None, (_loss(facts, each) for each in histories)), *islice(_validations(facts), MOST_LOSSES)]
    return (*losses, *islice(_rates(facts, histories), MOST_RATES))


def losses_by_step(facts: Facts, history: ModelHistory | None) -> dict[int, float]:
    """Without a history, the first loss of each step."""
    first, last = history.span if history else (0, math.inf)
    found: dict[int, float] = {}
    for iteration, loss in facts.trace.losses:
        step = min(facts.step(iteration), facts.step.total)
        if first <= iteration <= last and (step not in found or iteration == facts.trace.first_bad_loss):
            found[step] = loss
    if history is None or not (points := history.points):
        return found
    is_alone = len(facts.histories) == 1  # else a NaN may be another loss's
    spoiled = {step: loss for step, loss in found.items() if is_alone and not math.isfinite(loss)}
    return dict(zip((each.step for each in points), history.losses[-len(points) :], strict=True)) | spoiled


def _loss(facts: Facts, history: ModelHistory) -> Curve | None:
    if not (losses := losses_by_step(facts, history)):
        return None
    name = loss_name(facts, history.passes[0]) if history.passes else "loss"
    chance = None if history.judgement in ("several losses", "moving targets") else history.guess
    return Curve(
        "loss", name, *series(losses), _model(facts, history), chance if chance and chance < math.inf else None
    )


def _validations(facts: Facts) -> Iterator[Curve]:
    for rounds in facts.batches.validations:
        trained = facts.batches.before(rounds[-1].scored)[-1]
        history = next((each for each in facts.histories if any(one.line == trained.line for one in each.passes)), None)
        # A training loss that is a sum is drawn as one, so this one is put on the same scale.
        own = score_of(trained, rounds[-1].score.name)
        scale = own.reported / own.value if own and own.value else 1
        losses = {facts.step(each.scored.first.iteration): each.held_out * scale for each in rounds}
        if history:
            yield Curve("validation", "held-out loss", *series(losses), _model(facts, history))


def _model(facts: Facts, history: ModelHistory) -> str:
    return facts.names.frozen_group(sorted(history.held)).replace("`", "")


def _rates(facts: Facts, histories: list[ModelHistory]) -> Iterator[Curve]:
    """Groups whose rates are the same throughout, as those with and without weight decay are, share a curve."""
    keys = {each.number: each.optimizer for each in facts.trace.optimizer_steps}
    found: dict[tuple[int, str], tuple[int | None, str, dict[int, dict[int, float]]]] = {}
    for history, curve in [(each, one) for each in histories for one in each.curves]:
        key, name = None, "the optimizer"  # one that never stepped in view goes by the name of the one before it
        for point in (*curve.points, *curve.latest[-1:]):
            if keys.get(point.optimizer, key) != key:
                name = facts.names.optimizer(key := keys[point.optimizer])
            if (curve.weights, name) not in found:
                found[curve.weights, name] = key, _model(facts, history), {}
            for group, rate in enumerate(point.rates):
                if rate is not None:
                    found[curve.weights, name][2].setdefault(group, {})[point.step] = rate
    for (_, name), (key, model, groups) in found.items():
        alike: dict[tuple[tuple[int, ...], tuple[Reading, ...]], list[int]] = {}
        for group, rates in groups.items():
            alike.setdefault(series(rates), []).append(group)
        for points, numbers in alike.items():
            yield Curve("rate", f"{name}, {_groups(facts, key, numbers)}" if len(alike) > 1 else name, *points, model)


def _groups(facts: Facts, optimizer: int | None, numbers: list[int]) -> str:
    """Their places in `param_groups`, and what they hold where that can be said in a few words."""
    groups = facts.trace.optimizers[optimizer].groups if optimizer else ()
    held = facts.names.group(leaf for at in numbers for each in groups[at : at + 1] for leaf in each).replace("`", "")
    return f"group{'s' * (len(numbers) > 1)} {listed([*map(str, numbers)])}" + f" ({held})" * (0 < len(held) < 50)
