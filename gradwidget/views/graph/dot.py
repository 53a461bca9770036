"""The graphs of a report as files: every node as DOT, and an SVG that stays readable."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gradwidget.data.finding import Finding
from gradwidget.data.schema import Graph, ReportData
from gradwidget.data.wording import counted, number
from gradwidget.views.graph import render
from gradwidget.views.graph.boxes import Box, edge_flow, node_box
from gradwidget.views.graph.scenes import Scene, scenes
from gradwidget.views.graph.wiring import Wiring

_UNFOLDED_NODES = 40
_FOLDED_SCENES = 4
# The words for a flow, a line colour, a fill and a line style.
_LOOKS = {
    "flows": ("", "#2b7a4b", "#e6f4ec", "solid"),
    "mixed": ("gradient reaches only a part", "#946200", "#fdf3dc", "solid"),
    "zero": ("zero gradient", "#946200", "#fdf3dc", "dotted"),
    "non-finite": ("NaN or Inf gradient", "#c62839", "#fde7ea", "bold"),
    "unreached": ("no gradient arrives", "#666666", "#f2f2f2", "dashed"),
    "unmeasured": ("", "#666666", "#ffffff", "solid"),
}
_PROBLEM_COLOUR = "#c62839"


def source(report: ReportData) -> str:
    return _document(report, [_unfolded(graph, report.findings) for graph in report.graphs])


def svg(report: ReportData) -> str:
    """A large graph is folded, and the pictures on the way to its problem stand beside it."""
    panels = [panel for graph in report.graphs for panel in _readable(graph, report.findings)]
    return render.svg(_document(report, panels))


def _unfolded(graph: Graph, findings: Sequence[Finding]) -> Scene:
    wiring = Wiring(graph, findings)
    position = {node.id: index for index, node in enumerate(graph.nodes)}
    boxes = [node_box(node, wiring) for node in graph.nodes]
    for box in boxes:
        box.title = box.name or box.title
    ends = [(position[made], position[used]) for made, used in graph.edges if made in position and used in position]
    edges = [(made, used, edge_flow(graph.nodes[made], graph.nodes[used])) for made, used in ends]
    return Scene(_title(graph), boxes=boxes, edges=edges)


def _readable(graph: Graph, findings: Sequence[Finding]) -> Iterator[Scene]:
    if len(graph.nodes) <= _UNFOLDED_NODES:
        yield _unfolded(graph, findings)
        return
    whole, *insides = islice(scenes(Wiring(graph, findings)), _FOLDED_SCENES)
    whole.title = _title(graph)
    yield whole
    for scene in insides:
        if any(box.findings or box.marks for box in scene.boxes):
            scene.title = f"inside {scene.title}"
            yield scene


def _title(graph: Graph) -> str:
    return graph.title + (f" ({counted(graph.omitted, 'node')} left out)" if graph.omitted else "")


def _document(report: ReportData, panels: Sequence[Scene]) -> str:
    heading = _label(report.verdict.text.replace("`", ""), "" if panels else "No graph was recorded.")
    lines = [
        "digraph gradwidget {",
        f"  graph [fontname=Helvetica fontsize=12 labelloc=t ranksep=0.3 pad=0.2 label={heading}]",
        "  node [shape=box fontname=Helvetica fontsize=10 height=0.3]",
        "  edge [arrowsize=0.6]",
    ]
    for panel, scene in enumerate(panels):
        lines.append(f"  subgraph cluster_{panel} {{")
        lines.append(f'    graph [color="#cccccc" style=rounded label={_label(scene.title.replace("`", ""))}]')
        lines += [f"    n{panel}_{index} [{_attributes(box)}]" for index, box in enumerate(scene.boxes)]
        for made, used, flow in scene.edges:
            _, colour, _, style = _LOOKS[flow]
            lines.append(f'    n{panel}_{made} -> n{panel}_{used} [color="{colour}" style={style}]')
        lines.append("  }")
    return "\n".join([*lines, "}\n"])


def _attributes(box: Box) -> str:
    if box.kind == "port":
        return f"shape=plaintext label={_label(box.title)}"
    words, colour, fill, style = _LOOKS[box.flow]
    label = _label(
        box.title + (f"  ×{box.turns}" if box.turns > 1 else ""),
        box.subtitle,
        f"in {box.module}" if box.module and box.kind == "op" else "",
        words or (f"gradient {number(box.norm)}" if box.norm is not None else ""),
        ", ".join(box.marks).upper(),
    )
    outline = f'color="{_PROBLEM_COLOUR}" penwidth=2.5' if box.findings or box.marks else f'color="{colour}"'
    return f'label={label} {outline} fillcolor="{fill}" style="filled,rounded,{style}"'


def _label(*lines: str) -> str:
    return '"' + render.literal(*lines).replace('"', '\\"') + '"'
