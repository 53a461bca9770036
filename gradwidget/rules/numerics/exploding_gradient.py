import math
from dataclasses import replace

from gradwidget.analysis.learning import divergence
from gradwidget.analysis.learning.divergence import GROWTH
from gradwidget.data.experiments import Sweep
from gradwidget.data.trace import BackwardPass
from gradwidget.data.wording import counted, listed, number
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts, Rule, Spot, Stage
from gradwidget.rules._learning import numeric_hint, once_for_each_line, rate_site
from gradwidget.rules.numerics import _depth
from gradwidget.rules.update._rates import is_one_of_a_sweep, outcome

DECADES = 3  # the same growth as `GROWTH` over steps, through the layers


def check(facts: Facts) -> Diagnoses:
    through_layers = (_through_layers(facts, group) for group in _depth.probed(facts))
    over_steps = (_over_steps(facts, group) for group in facts.timeline.by_model)
    yield from filter(None, through_layers)
    yield from once_for_each_line(over_steps)


def _over_steps(facts: Facts, group: list[BackwardPass]) -> Diagnosis | None:
    if not facts.timeline.updates or not (found := divergence.of(group, facts.timeline.has_holes)):
        return None
    first, last, onset, low = found.first, found.last, found.onset, found.first.norm
    own = [each for each in facts.timeline.updates if not each.held.isdisjoint(last.backward.norms)]
    update = next((each for each in own if each.id > onset.id), own[-1] if own else None)
    rates = listed([number(rate) for rate in dict.fromkeys(update.rates if update else ()) if rate])
    rate = f" of `{facts.names.optimizer(update.optimizer)}` (now {rates})" if update and rates else ""
    overflow = facts.step(found.overflow) if found.overflow else None
    divisor = next((each.divisor for each in facts.histories if last.backward in each.passes), 1)
    ending = f" From step {overflow} they overflow to NaN or infinity." if overflow else ""
    training = next((each for each in facts.trainings if update in each.updates), None)
    diagnosis = Diagnosis(
        severity="note" if training and is_one_of_a_sweep(facts, training) else "warning",
        title=f"Training diverges: the gradient norm grows from {number(low)} to {number(last.norm)}",
        details=f"Between steps {facts.step(first.backward)} and {facts.step(last.backward)} the loss went from "
        f"{number(first.loss * divisor)} to {number(last.loss * divisor)}. Each update overshoots, and the next "
        f"gradient is larger still.{ending}",
        fix=f"Lower the learning rate{rate} tenfold, and scale inputs and targets to about 1. Check the sign of the "
        "loss. `nn.utils.clip_grad_norm_` helps with rare spikes." + numeric_hint(facts),
        site=rate_site(facts, training) if training else None,
        label="sets the rate",
        related=[(update.place.site if update else None, "each update makes it worse")],
        symptom="The loss grows instead of falling.",
        step=facts.step(onset),
        leaves=list(last.backward.norms),
        reason="overflowed as training diverged",
        spot=Spot(last.backward),
    )
    if training and training.has_moving_targets and training.objectives[0].criteria:
        target = training.objectives[0].criteria[0].target
        sweep = outcome(facts, Sweep, training)
        if sweep and sweep.curve.advised is None:
            return replace(
                diagnosis.adding(f" {sweep.text}"),
                fix="A model makes the targets, and they grow along with its outputs. Check their formula: the "
                "discount must be below 1, and nothing may be added after the end of an episode.",
                site=target.place.site or diagnosis.site,
                label="makes the targets",
                related=[(diagnosis.site, "no other rate did better"), *diagnosis.related],
            )
    return diagnosis


def _through_layers(facts: Facts, group: list[BackwardPass]) -> Diagnosis | None:
    backward = group[0]
    # The derivative by an input may be the very thing that is being measured.
    paths = [each for each in _depth.paths(backward) if facts.is_a_weight(each.leaf)]
    path = max(paths, key=lambda each: each.decades, default=None)
    if path is None or path.decades < DECADES or not path.is_gradual:
        return None
    if path.layers < 2 and path.stages < 2 * _depth.FEWEST_LAYERS:
        return None  # it grew inside the loss, as in a sum over many entries, and not through the model
    norm, weight = backward.norms.get(path.leaf, 0.0) / (backward.scale or 1), backward.weights.get(path.leaf, 0.0)
    clipped = any(read.place.clips for read, _ in facts.timeline.reads)
    if (
        norm < GROWTH * weight
        or (backward.scale and not math.isfinite(norm))
        or (clipped and _depth.is_learning(facts, backward))
    ):
        return None
    return Diagnosis(
        title=f"The gradient grows {10**path.decades:.0e} times on its way back to `{facts.names.leaf(path.leaf)}`",
        details=f"It grows a little at each of {counted(path.stages, 'operation')}, and arrives with the norm "
        f"{number(norm)} at a weight of norm {number(weight)}.",
        fix="Start from smaller weights (PyTorch's default, Xavier or orthogonal), or add normalisation layers. "
        "For a long recurrence, use an LSTM or a GRU and clip the gradient.",
        related=[(facts.node_place(backward, path.node).site, "the largest single rise")],
        symptom="The gradients are enormous.",
        stage=Stage.MODEL,  # no learning rate would suit them
        step=facts.step(backward),
        leaves=[path.leaf],
        spot=Spot(backward, [path.node]),
    )


RULE = Rule(
    code="exploding-gradient",
    group="numerics",
    stage=Stage.GROWTH,
    check=check,
    summary="Gradients grow without bound, over steps or through layers.",
    why="Backward multiplies one factor for each layer, and training repeats one update for each step. Where the "
    "factor is above 1, from large weights, unscaled data or a high learning rate, the product grows exponentially.",
    rule_of_thumb="If the loss rises, lower the learning rate and look at the scale of your data first.",
    causes=["nan-gradient", "non-finite-loss", "zero-gradient", "vanishing-gradient"],
    is_a_symptom=True,
    example="""
      - net, x = nn.Linear(1, 1), torch.linspace(0, 50, 20)[:, None]
      + net, x = nn.Linear(1, 1), torch.linspace(0, 50, 20)[:, None] / 50
        opt = torch.optim.SGD(net.parameters(), lr=0.01)
        for _ in range(6):
            opt.zero_grad()
            (net(x) - 2 * x).square().mean().backward()
            opt.step()
    """,
)
