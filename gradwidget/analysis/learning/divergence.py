"""Whether the gradient and the loss grow without bound from step to step."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gradwidget.data.trace import BackwardPass

GROWTH = 1e3  # of the norm over steps; noise between batches stays far below this
LOSS_GROWTH = 1e2  # a gradient may grow as the loss falls, so the loss must grow too
_TREND = 3  # passes in a row: the fewest that show a direction and not one jump


class Point(NamedTuple):
    """A backward pass, with any GradScaler's factor taken out."""

    backward: BackwardPass
    norm: float
    loss: float


class Divergence(NamedTuple):
    first: Point
    last: Point  # that is finite
    onset: BackwardPass
    overflow: BackwardPass | None


def of(passes: Sequence[BackwardPass], has_holes: bool) -> Divergence | None:
    """For the passes of one line."""
    measured = [
        Point(each, math.hypot(*each.norms.values()) / (each.scale or 1), each.loss / (each.scale or 1))
        for each in passes
        if each.norms and each.loss is not None
    ]
    # A scaler provokes overflows, and skips those steps.
    measured = [each for each in measured if math.isfinite(each.norm) or each.backward.scale is None]
    finite = list(itertools.takewhile(lambda point: math.isfinite(point.norm), measured))
    if len(finite) < 2:
        return None
    # From the lowest point that the run does not come back to: a late blow-up counts, a spike that passes does not.
    first = max(finite[:_TREND], key=lambda point: point.norm) if has_holes and len(finite) > 2 * _TREND else finite[0]
    last, tail, low = finite[-1], [point.norm for point in finite[-_TREND:]], first.norm
    rising = all(a < b for a, b in itertools.pairwise(tail)) or min(tail) > GROWTH * low
    if not (low and last.norm > GROWTH * low and rising and abs(last.loss) > LOSS_GROWTH * abs(first.loss)):
        return None
    onset = next(point.backward for point in finite if point.norm > 10 * low)
    return Divergence(first, last, onset, measured[len(finite)].backward if len(finite) < len(measured) else None)
