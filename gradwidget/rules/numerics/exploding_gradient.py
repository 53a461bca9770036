from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.names import counted, number
from gradwidget.data.trace import BackwardPass
from gradwidget.rules._base import Diagnosis, Rule, Spot, Stage
from gradwidget.rules.numerics import _depth

GROWTH = 1e3  # of the norm over steps; noise between batches stays far below this
LOSS_GROWTH = 1e2
DECADES = 3  # through the layers


def check(facts: Facts) -> Iterator[Diagnosis]:
    if facts.trace.scaled:
        return
    through_layers = (_through_layers(facts, group) for group in _depth.probed(facts))
    over_steps = (_over_steps(facts, group) for group in facts.timeline.by_line)
    yield from itertools.islice(filter(None, itertools.chain(through_layers, over_steps)), 1)


def _over_steps(facts: Facts, group: list[BackwardPass]) -> Diagnosis | None:
    measured = [(each, math.hypot(*each.norms.values())) for each in group if each.norms and each.loss is not None]
    finite = list(itertools.takewhile(lambda pair: math.isfinite(pair[1]), measured))
    if len(finite) < 2 or not facts.timeline.updates:
        return None
    # From the lowest point that the run does not come back to: a late blow-up counts, a spike that passes does not.
    last, high = finite[-1]
    start = finite[0] if not facts.timeline.has_holes else max(finite[:3], key=lambda pair: pair[1])
    (first, low), tail = start, finite[-3:]
    rising = all(a[1] < b[1] for a, b in itertools.pairwise(tail)) or all(norm > GROWTH * low for _, norm in tail)
    loss_before, loss_after = abs(first.loss or 0.0), abs(last.loss or 0.0)
    if not (low and high > GROWTH * low and rising and loss_after > LOSS_GROWTH * loss_before):
        return None
    optimizer = next(
        (facts.trace.optimizers[each.optimizer] for each in facts.trace.optimizer_steps if each.optimizer), None
    )
    rate = f" (now {number(optimizer.rate)})" if optimizer and optimizer.rate else ""
    onset = next(each for each, norm in finite if norm > 10 * low)
    ending = (
        f" From step {measured[len(finite)][0].step} they overflow to NaN or infinity."
        if len(finite) < len(measured)
        else ""
    )
    update = next((each for each in facts.timeline.updates if each.id > onset.id), None)
    return Diagnosis(
        title=f"Training diverges: the gradient norm grows from {number(low)} to {number(high)}",
        details=f"Between steps {first.step} and {last.step} the loss went from {number(first.loss or 0)} to "
        f"{number(last.loss or 0)}. Each update overshoots, and the next gradient is larger still.{ending}",
        fix=f"Lower the learning rate{rate} tenfold, and scale inputs and targets to about 1. Check the sign of the "
        "loss. `nn.utils.clip_grad_norm_` helps with rare spikes.",
        related=[(update.place.site if update else None, "each update makes it worse")],
        symptom="The loss grows instead of falling.",
        step=onset.step,
        leaves=list(last.norms),
        reason="overflowed as training diverged",
        spot=Spot(last),
    )


def _through_layers(facts: Facts, group: list[BackwardPass]) -> Diagnosis | None:
    backward = group[0]
    # The derivative by an input may be the very thing that is being measured.
    paths = [each for each in _depth.paths(backward) if facts.is_a_weight(each.leaf)]
    path = max(paths, key=lambda each: each.decades, default=None)
    if path is None or path.decades < DECADES or not path.is_gradual:
        return None
    norm, weight = backward.norms.get(path.leaf, 0.0), backward.weights.get(path.leaf, 0.0)
    clipped = any("clip_grad" in read.place.via for read, _ in facts.timeline.reads)
    if norm < GROWTH * weight or (clipped and _depth.is_learning(facts, backward)):
        return None
    return Diagnosis(
        title=f"The gradient grows {10**path.decades:.0e} times on its way back to `{facts.names.leaf(path.leaf)}`",
        details=f"It grows a little at each of {counted(path.stages, 'operation')}, and arrives with the norm "
        f"{number(norm)} at a weight of norm {number(weight)}.",
        fix="Start from smaller weights (PyTorch's default, Xavier or orthogonal), or add normalisation layers. "
        "For a long recurrence, use an LSTM or a GRU and clip the gradient.",
        related=[(facts.node_place(backward, path.node).site, "the largest single rise")],
        symptom="The gradients are enormous.",
        step=backward.step,
        leaves=[path.leaf],
        spot=Spot(backward, [path.node]),
    )


RULE = Rule(
    code="exploding-gradient",
    stage=Stage.GROWTH,
    check=check,
    summary="Gradients grow without bound, over steps or through layers.",
    why="Backward multiplies one factor for each layer, and training repeats one update for each step. Where the "
    "factor is above 1, from large weights, unscaled data or a high learning rate, the product grows exponentially.",
    rule_of_thumb="If the loss rises, lower the learning rate and look at the scale of your data first.",
    explains=["nan-gradient", "zero-gradient", "vanishing-gradient"],
    broken="""
        net, x = nn.Linear(1, 1), torch.linspace(0, 100, 20)[:, None]
        opt = torch.optim.SGD(net.parameters(), lr=0.01)
        for _ in range(6):
            opt.zero_grad()
            (net(x) - 2 * x).square().mean().backward()
            opt.step()
    """,
    repaired="""
        net, x = nn.Linear(1, 1), torch.linspace(0, 100, 20)[:, None] / 100
        opt = torch.optim.SGD(net.parameters(), lr=0.01)
        for _ in range(6):
            opt.zero_grad()
            (net(x) - 2 * x).square().mean().backward()
            opt.step()
    """,
)
