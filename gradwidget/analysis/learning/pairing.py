"""Which axes of a prediction a loss pairs with the targets, and which it takes for the classes."""

from gradwidget.analysis.learning.axes import Axes
from gradwidget.analysis.learning.factors import Axis
from gradwidget.analysis.learning.objectives import Criterion


def class_axis(criterion: Criterion) -> int | None:
    rank = len(criterion.prediction.shape)
    if criterion.measure != "classes" or not rank:
        return None
    return criterion.op.argument("dim", -1) % rank if criterion.op.name == "gather" else min(rank - 1, 1)


def sample_axes(axes: Axes, criterion: Criterion) -> list[Axis]:
    """Those along which each position has a target of its own."""
    layout, classes = axes.of(criterion.prediction), class_axis(criterion)
    if classes is None and len(layout) > 1:
        classes = axes.features(criterion.prediction)
    return [axis for at, axis in enumerate(layout) if axis and at != classes]
