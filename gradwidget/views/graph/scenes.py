"""The pictures of a folded graph: the whole, and the inside of everything that opens."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from gradwidget.data.schema import Node
from gradwidget.views.graph.boxes import Box, edge_flow, node_box, part_box, port_box
from gradwidget.views.graph.fold import Part, arrange, fold, stretch
from gradwidget.views.graph.wiring import Wiring

_LEAVES_PER_OPERATION = 4
_INPUTS_PER_SCENE = 3
_MAX_EDGES = 90  # Graphviz slows down sharply on dense graphs
_TELLING_FIRST = ("non-finite", "flows", "zero", "unreached", "unmeasured")


@dataclass
class Scene:
    title: str
    parent: int | None = None  # the scene that it was opened from
    via: int = 0  # and the box there
    turn: int = 0
    boxes: list[Box] = field(default_factory=list)
    edges: list[tuple[int, int, str]] = field(default_factory=list)  # made, used, flow
    edges_left_out: int = 0


def scenes(wiring: Wiring) -> Iterator[Scene]:
    """The most wanted first, so that a caller may stop early: the way to each problem, then level by level.

    A scene joins its parent's `Box.opens` only as it is yielded.
    """
    ticket = count()
    waiting = [((False, False, 0), next(ticket), Scene(wiring.graph.title), fold(wiring))]
    done: list[Scene] = []
    while waiting:
        (_, is_later_turn, depth), _, scene, parts = heapq.heappop(waiting)
        openable = _Stage(scene, wiring).fill(arrange(parts, wiring))
        if scene.parent is not None:
            done[scene.parent].boxes[scene.via].opens.append(len(done))
        for position, part in openable.items():
            box = scene.boxes[position]
            for turn, inside in enumerate(part.insides):
                later = is_later_turn or turn > 0
                title = inside[0].module if part.kind == "repeat" and len(inside) == 1 else ""
                child = Scene(title or box.name, len(done), position, turn)
                urgency = (later or not (box.findings or box.marks), later, depth + 1)
                heapq.heappush(waiting, (urgency, next(ticket), child, inside))
        done.append(scene)
        yield scene


class _Stage:
    """Puts parts into one scene, with their leaves and the edges between them."""

    def __init__(self, scene: Scene, wiring: Wiring) -> None:
        self.scene = scene
        self.wiring = wiring
        self.box_of: dict[int, int] = {}
        self.openable: dict[int, Part] = {}
        self.feeds: set[tuple[int, int]] = set()  # a leaf, and a box that it is drawn feeding

    def fill(self, parts: list[Part]) -> dict[int, Part]:
        """Returns the parts that open, by the position of their box."""
        inside = [node for part in parts for node in part.nodes]
        inputs = {leaf.id for node in inside for leaf in self._leaves(node) if leaf.kind == "input"}
        for part in parts:
            leaves = [leaf for node in part.nodes for leaf in self._leaves(node)]
            if part.insides:  # its parameters are drawn inside it
                leaves = [leaf for leaf in leaves if leaf.id in inputs and len(inputs) <= _INPUTS_PER_SCENE]
            self._add_leaves(leaves)
            self._add(part)
            self.feeds.update((leaf.id, self.box_of[part.nodes[0].id]) for leaf in leaves)
        self._connect([node for node in inside if node.id not in self.wiring.leaves])
        return self.openable

    def _leaves(self, node: Node) -> list[Node]:
        return self.wiring.leaves_of.get(node.id, [])

    def _add(self, part: Part) -> None:
        position = self._place(part_box(part, self.wiring))
        self.box_of.update((node.id, position) for node in part.nodes)
        if part.insides:
            self.openable[position] = part

    def _place(self, box: Box) -> int:
        self.scene.boxes.append(box)
        return len(self.scene.boxes) - 1

    def _add_leaves(self, leaves: list[Node]) -> None:
        fresh = list({leaf.id: leaf for leaf in leaves if leaf.id not in self.box_of}.values())
        if len(fresh) > _LEAVES_PER_OPERATION:
            self._add(stretch([Part("node", [leaf]) for leaf in fresh]))
        else:
            self.box_of.update((leaf.id, self._place(node_box(leaf, self.wiring))) for leaf in fresh)

    def _connect(self, nodes: list[Node]) -> None:
        wiring, box_of = self.wiring, self.box_of
        flows: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
        entering, leaving = [], []
        for node in nodes:
            for key in wiring.sources[node.id]:
                if key in wiring.leaves and (key, box_of[node.id]) not in self.feeds:
                    continue
                if key not in box_of:
                    entering.append((wiring.nodes[key], node))
                elif box_of[key] != box_of[node.id]:
                    flows[box_of[key], box_of[node.id]].add(edge_flow(wiring.nodes[key], node))
            leaving += [(node, wiring.nodes[key]) for key in wiring.users[node.id] if key not in box_of]
        if entering:
            port = self._place(port_box("from", [made for made, _ in entering]))
            for made, used in entering:
                flows[port, box_of[used.id]].add(edge_flow(made, used))
        if leaving:
            port = self._place(port_box("to", [used for _, used in leaving]))
            for made, used in leaving:
                flows[box_of[made.id], port].add(edge_flow(made, used))
        kept = sorted(sorted(flows, key=lambda ends: abs(ends[0] - ends[1]))[:_MAX_EDGES])
        self.scene.edges = [(*ends, min(flows[ends], key=_TELLING_FIRST.index)) for ends in kept]
        self.scene.edges_left_out = len(flows) - len(kept)
