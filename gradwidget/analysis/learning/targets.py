"""The traced operations behind a loss that a batch's record names."""

from gradwidget.analysis.facts import Facts
from gradwidget.data.batches import Score
from gradwidget.data.trace import Op, Site
from gradwidget.source.settings import function_line


def traced(facts: Facts, score: Score) -> Op | None:
    return next(
        (op for op in facts.timeline.ops if op.name == score.name and op.place.stack == score.place.stack), None
    )


def line_of_the_targets(facts: Facts, score: Score, writes_first: bool = False) -> Site | None:
    """The user's last line that worked on the targets before the model and the loss got them."""
    loss = traced(facts, score)
    own = [op for op in facts.flow.upstream(loss.inputs[1:2] if loss else ()) if op.place.direct and op.name != "input"]
    own = [op for op in own if not op.place.calls and op.place.site and op.name not in ("to", "cuda", "long")]
    apart = [op for op in own if op.place.site and op.place.site[:2] != (score.place.site or ())[:2]]
    writes = [op for op in own if writes_first and (op.writes or op.name in ("masked_fill", "where"))]
    if own:
        return max(writes or apart or own).place.site
    collators = (function_line(facts, each) for each in facts.trace.settings[::-1] if each.role == "batches")
    return next(filter(None, collators), score.place.site)
