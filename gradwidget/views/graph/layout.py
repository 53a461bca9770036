"""Places a scene's boxes and edges with the Graphviz inside pygraphviz."""

import math
import unicodedata
from dataclasses import dataclass

from gradwidget.views.graph.boxes import Box
from gradwidget.views.graph.scenes import Scene

_POINTS_PER_INCH = 72
_LOOSE_COLUMNS = 3
# Of the monospaced type in graph.css.
_TITLE_ADVANCE = 7.3
_SUBTITLE_ADVANCE = 6.4


@dataclass(frozen=True)
class Outline:
    """All that a layout depends on. Identical blocks have equal outlines, and share one layout."""

    sizes: tuple[tuple[int, int], ...]
    edges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    boxes: list[tuple[int, int, int, int]]  # centre, width and height
    curves: list[list[int]]  # each edge's Bézier points as x, y, x, y...


def outline(scene: Scene) -> Outline:
    return Outline(tuple(map(_size, scene.boxes)), tuple((made, used) for made, used, _ in scene.edges))


def lay_out(shape: Outline) -> Layout:
    import pygraphviz

    plain = pygraphviz.AGraph(string=_source(shape)).draw(format="plain", prog="dot").decode()
    header, *rows = (line.split() for line in plain.replace("\\\n", "").splitlines())
    width, height = (round(float(inches) * _POINTS_PER_INCH) for inches in header[2:4])

    def point(x: str, y: str) -> tuple[int, int]:
        return round(float(x) * _POINTS_PER_INCH), height - round(float(y) * _POINTS_PER_INCH)

    centres = {int(row[1]): point(row[2], row[3]) for row in rows if row[0] == "node"}
    curves = {
        (int(row[1]), int(row[2])): [
            value for index in range(4, 4 + 2 * int(row[3]), 2) for value in point(row[index], row[index + 1])
        ]
        for row in rows
        if row[0] == "edge"
    }
    boxes = [(*centres[index], *size) for index, size in enumerate(shape.sizes)]
    return Layout(width, height, boxes, [curves[edge] for edge in shape.edges])


def _source(shape: Outline) -> str:
    # No labels: measuring text would wake Fontconfig, which is slow and prints warnings.
    lines = ['digraph { ranksep=0.25; nodesep=0.3; nslimit=4; node [shape=box fixedsize=true label=""] edge [dir=none]']
    lines += [
        f"{index} [width={width / _POINTS_PER_INCH:.3f} height={height / _POINTS_PER_INCH:.3f}]"
        for index, (width, height) in enumerate(shape.sizes)
    ]
    lines += [f"{made} -> {used}" for made, used in shape.edges]
    # Boxes without edges would otherwise stand in one very wide row.
    connected = {end for edge in shape.edges for end in edge}
    loose = [index for index in range(len(shape.sizes)) if index not in connected]
    lines += [f"{upper} -> {lower}" for upper, lower in zip(loose, loose[_LOOSE_COLUMNS:], strict=False)]
    return "\n".join([*lines, "}"])


def _size(box: Box) -> tuple[int, int]:
    text = max(_columns(box.title) * _TITLE_ADVANCE, _columns(box.subtitle) * _SUBTITLE_ADVANCE)
    room_for_signs = 0 if box.kind == "port" else 54 if box.kind in ("module", "repeat", "stretch") else 40
    # Widths come in steps, so that `layers.9` and `layers.10` tend to share a layout.
    return max(96, math.ceil((text + room_for_signs) / 16) * 16), 18 if box.kind == "port" else 36


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
