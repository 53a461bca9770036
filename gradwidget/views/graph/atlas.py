"""Every picture of one graph that fits a budget, laid out for the browser."""

from collections.abc import Sequence
from typing import Any

from gradwidget.data.finding import Finding
from gradwidget.data.schema import Graph
from gradwidget.views.formatting import clip, clip_name
from gradwidget.views.graph import layout
from gradwidget.views.graph.scenes import scenes
from gradwidget.views.graph.wiring import Wiring

# Laying out a new box or edge takes about as long as describing this many boxes.
_LAYOUT_COST = 2


def atlas(graph: Graph, findings: Sequence[Finding], budget: int) -> dict[str, Any]:
    """`budget` counts boxes, not seconds, so that the same report always looks the same."""
    title = clip(graph.title, 160)
    try:
        return {"title": title, "omitted": graph.omitted, **_draw(graph, findings, budget)}
    except Exception as error:  # a missing picture must not cost the diagnosis
        return {"title": title, "failure": clip(f"{type(error).__name__}: {error}", 300), "scenes": []}


def _draw(graph: Graph, findings: Sequence[Finding], budget: int) -> dict[str, Any]:
    if not graph.nodes:
        return {"scenes": []}
    drawn: list[dict[str, Any]] = []
    outlines: dict[layout.Outline, int] = {}
    complete = True
    for scene in scenes(Wiring(graph, findings)):
        outline = layout.outline(scene)
        budget -= len(scene.boxes)
        if outline not in outlines:
            budget -= _LAYOUT_COST * (len(outline.sizes) + len(outline.edges))
        drawn.append({**vars(scene), "layout": outlines.setdefault(outline, len(outlines))})
        if budget <= 0:
            boxes = (box for each in drawn for box in each["boxes"])
            complete = all(len(box.opens) == box.turns for box in boxes if box.size > 1 or box.kind == "module")
            break
    used = {box.location for scene in drawn for box in scene["boxes"]}
    return {
        "scenes": drawn,
        "complete": complete,
        "layouts": [layout.lay_out(outline) for outline in outlines],
        "locations": {
            index: [clip_name(str(location), 70), clip(location.source.strip(), 200)]
            for index, location in enumerate(graph.locations)
            if index in used
        },
    }
