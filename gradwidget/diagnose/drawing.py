"""The graphs that a report shows: autograd's own nodes, and the operations on the part that fell off."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.dataflow import TENSORS
from gradwidget.data.finding import Location
from gradwidget.data.schema import Flow, Graph, Node
from gradwidget.data.trace import BackwardPass, Op, Place
from gradwidget.rules._base import Spot
from gradwidget.source.code import shortened

MOST_GRAPHS = 4
MOST_NODES = 3000
MOST_FALLEN = 1000
NEAREST = 8  # operations, such as pooling and flattening, between a frozen module and the graph


def draw(facts: Facts, spots: list[Spot]) -> tuple[tuple[Graph, ...], list[tuple[int, ...]]]:
    """The graphs, and for each spot the ids of its nodes."""
    chosen: dict[object, BackwardPass] = {}
    # A spot that names only leaves shows in any pass of its line.
    for backward in (*(spot.backward for spot in spots if spot.nodes or spot.ops), facts.failed_pass):
        if backward:
            chosen.setdefault(_line(backward), backward)
    wanted = {_line(spot.backward) for spot in spots if spot.backward}
    for group in sorted(facts.timeline.by_line, key=lambda own: (_line(own[0]) not in wanted, not own[0].accumulates)):
        chosen.setdefault(_line(group[0]), _best_seen(group))

    ids = itertools.count()
    drawings = [_Drawing(facts, backward, ids) for backward in list(chosen.values())[:MOST_GRAPHS]]
    drawings = drawings or [_Drawing(facts, None, ids)]
    found = []
    for spot in spots:
        own = [each for each in drawings if each.backward is spot.backward]
        if not own and spot.backward:  # another pass of a line that is drawn: only its leaves are the same
            own = [each for each in drawings if each.backward and _line(each.backward) == _line(spot.backward)]
            spot = Spot(leaves=spot.leaves)
        found.append((own or drawings)[0].show(spot))
    graphs = (drawing.finish() for drawing in drawings)
    return tuple(graph for graph in graphs if graph.nodes), found


def _line(backward: BackwardPass) -> object:
    return backward.place.stack, backward.accumulates


def _best_seen(passes: list[BackwardPass]) -> BackwardPass:
    """The latest whose operations were traced, which gives the modules, and whose nodes were measured."""
    return max(passes, key=lambda each: (each.traced, bool(each.flows), each.id))


class _Drawing:
    def __init__(self, facts: Facts, backward: BackwardPass | None, ids: Iterable[int]) -> None:
        self._facts, self.backward, self._next_id = facts, backward, iter(ids).__next__
        self._nodes: dict[int, dict[str, Any]] = {}
        self._order: dict[int, float] = {}
        self._edges: dict[tuple[int, int], None] = {}
        self._locations: dict[Location, int] = {}
        self._modules: dict[str, str] = {}
        self._of_node: dict[int, int] = {}
        self._of_leaf: dict[int, int] = {}
        self._of_op: dict[int, int] = {}  # the node that stands for an operation's result
        self._entries: dict[int, int] = {}  # the node that takes its inputs
        self._omitted = 0
        flow = facts.flow
        if backward is None:
            made = [
                op for op in facts.timeline.ops if op.leaf is None and op.value_kind == "float" and flow.depends(op.id)
            ]
            ends = [op for op in made if op.requires_grad] or made
            self._add_ops([ends[-1].id] if ends else [], "unmeasured")
            return
        self._add_graph(backward)
        self._add_frozen_modules()
        if all(name == "AccumulateGrad" for name in backward.graph.names):
            self._add_ops(backward.roots, "unreached")
        for root in backward.roots:
            if root in self._of_op:
                self._nodes[self._of_op[root]].update(kind="loss", name=facts.names.loss(backward))

    def show(self, spot: Spot) -> tuple[int, ...]:
        flow = self._facts.flow
        if spot.ops and self.backward:
            lost = flow.mask(spot.leaves) or -1
            after = flow.upstream(
                self.backward.roots, lambda op: bool(flow.lost[op.id] & lost) and op.id >= min(spot.ops)
            )
            self._add_ops([op.id for op in after] if spot.mark == "cut" else [], "unreached", alone=True)
        self._add_ops(spot.ops, "unreached")
        for op in list(self._of_op) if spot.mark == "cut" else ():
            self._connect(op)
        leaves = [self._leaf(key, "unreached") for key in spot.leaves[:MOST_FALLEN]]
        found = [self._of_node[node] for node in spot.nodes if node in self._of_node]
        found += [self._of_op[op] for op in spot.ops if op in self._of_op]
        for node in found if spot.mark else ():
            self._nodes[node]["mark"] = spot.mark
        return tuple(dict.fromkeys(found or leaves))[:50]

    def finish(self) -> Graph:
        for made, used in self._edges:  # a leaf comes just before its first use
            if self._nodes[made]["kind"] == "parameter":
                self._order[made] = min(self._order[made], self._order[used] - 0.5)
        nodes = tuple(Node(key, **self._nodes[key]) for key in sorted(self._nodes, key=self._order.__getitem__))
        title, backward = "forward pass", self.backward
        if backward:
            call = shortened(self._facts.code.expression(backward.place.site)) or "backward"
            title = f"{call}, step {self._facts.step(backward)}"
        return Graph(title, nodes, tuple(self._edges), self._modules, tuple(self._locations), self._omitted)

    def _add_graph(self, backward: BackwardPass) -> None:
        facts, graph = self._facts, backward.graph
        count = min(len(graph.names), MOST_NODES)
        self._omitted = len(graph.names) - count
        arriving = {node: flow.arrived for node, flow in backward.flows.items()}
        for node, flow in backward.flows.items():
            for target, norm in zip(graph.edges[node], flow.sent, strict=False):
                if norm is not None and target in graph.leaves:
                    arriving[target] = backward.norms.get(graph.leaves[target], norm)
        unmeasured: Flow = "unreached" if backward.flows and not backward.failed else "unmeasured"
        spoiling = {each.node for each in backward.non_finite_grads}
        moment = 0  # a node that no traced operation made, as a custom Function's, stands after the one before it
        for node in sorted(range(count), key=graph.seqs.__getitem__):
            leaf = graph.leaves.get(node)
            norm = arriving.get(node, backward.norms.get(leaf or 0))
            state = (
                unmeasured if norm is None else "non-finite" if not math.isfinite(norm) else "flows" if norm else "zero"
            )
            state = "non-finite" if node in spoiling else state
            if leaf is not None:
                key = self._leaf(leaf, state)
            else:
                op = facts.node_op(backward, node)
                slots = backward.saved.get(node, ())[:6]
                saved = tuple(each.slot if each.shape is None else f"{each.slot} {each.shape}" for each in slots)
                place, name = facts.node_place(backward, node), graph.names[node]
                moment = op.id if op else moment
                key = self._new(place, moment, kind="op", op=name, flow=state, saved=saved)
                if op:
                    self._entries.setdefault(op.id, key)
                    self._of_op[op.id] = key
            self._of_node[node] = key
            self._nodes[key]["grad_norm"] = (
                norm / (backward.scale or 1) if norm is not None and math.isfinite(norm) else None
            )
        for key, node in self._of_op.items():
            op = facts.trace.ops[key]
            self._nodes[node].update(shape=op.shape, name=facts.code.assigned(op.place.site) if op.place.direct else "")
        for node in range(count):
            for target in graph.edges[node]:
                if target in self._of_node:
                    self._edges[self._of_node[target], self._of_node[node]] = None
        if count and 0 not in graph.leaves:
            self._nodes[self._of_node[0]].update(kind="loss", name=facts.names.loss(backward), shape=backward.shape)

    def _add_frozen_modules(self) -> None:
        """A frozen module at the front of a model leaves no node in the graph, so it is drawn as one input."""
        flow, names, trace = self._facts.flow, self._facts.names, self._facts.trace
        sizes = Counter(key for leaf in trace.leaves.values() for key in names.lineage(leaf.module))
        mixed = {key for leaf in trace.leaves.values() if leaf.trainable for key in names.lineage(leaf.module)}
        frozen = {key for key, size in sizes.items() if size > 2} - mixed  # more than one layer
        used = flow.mask(trace.used_leaves)
        drawn: dict[int, int] = {}

        def home(op: Op) -> int | None:
            return next((key for key in names.lineage(op.place.module)[::-1] if key in frozen), None)

        for key, target in self._entries.items() if frozen else ():
            plain = [each.id for each in flow.operands(flow.ops[key]) if not each.requires_grad and each.leaf is None]
            for op in itertools.islice(flow.upstream(plain), NEAREST if home(flow.ops[key]) is None else 0):
                if (module := home(op)) is not None and not flow.depends(op.id) & used:
                    if module not in drawn:
                        fields = {"op": "frozen", "name": names.module(module), "shape": op.shape, "flow": "unreached"}
                        drawn[module] = self._new(Place(), op.id, kind="input", **fields)
                    self._edges[drawn[module], target] = None
                    break

    def _add_ops(self, ends: Iterable[int], state: Flow, alone: bool = False) -> None:
        """Draw operations that have no node in the graph and, unless `alone`, what they were made from."""
        flow = self._facts.flow
        iteration = self.backward.iteration if self.backward else 0

        def enter(op: Op) -> bool:
            recent = op.leaf is not None or op.requires_grad or flow.iteration_of(op.id) >= iteration
            return not alone and op.id not in self._of_op and recent and op.name != "grad" and self._matters(op)

        fallen = [op for op in itertools.islice(flow.upstream(ends, enter), MOST_FALLEN) if op.id not in self._of_op]
        for op in sorted(fallen):
            if op.leaf is not None:
                self._of_op[op.id] = self._leaf(op.leaf, state)
                continue
            name = self._facts.code.assigned(op.place.site) if op.place.direct else ""
            shape = op.shape if op.value_kind in TENSORS else None
            label = self._facts.names.operation(op)
            kind = "input" if op.name == "input" else "op"
            self._of_op[op.id] = self._new(op.place, op.id, kind=kind, op=label, name=name, shape=shape, flow=state)
        for op in fallen:
            self._connect(op.id)

    def _matters(self, op: Op) -> bool:
        """Plain data is left out, as autograd leaves it out."""
        in_a_model = op.place.module is not None and op.name != "input"
        return op.leaf is not None or in_a_model or bool(self._facts.flow.depends(op.id))

    def _connect(self, key: int) -> None:
        flow, target = self._facts.flow, self._entries.get(key, self._of_op[key])
        for source in flow.inputs[key]:
            op = flow.ops[source]
            made = self._of_op.get(source, self._of_leaf.get(op.leaf or 0))
            in_autograd = key in self._entries and op.requires_grad
            if made is not None and made != target and not in_autograd:
                self._edges[made, target] = None

    def _leaf(self, key: int, state: Flow) -> int:
        if key not in self._of_leaf:
            leaf, name = self._facts.trace.leaves[key], self._facts.names.leaf(key)
            place = Place(leaf.made.stack if leaf.made and not leaf.is_parameter else (), leaf.module)
            op = "AccumulateGrad" if leaf.trainable else "frozen"
            self._of_leaf[key] = self._new(
                place, math.inf, kind="parameter", op=op, name=name, shape=leaf.shape, flow=state
            )
        return self._of_leaf[key]

    def _new(self, place: Place, order: float, **fields: Any) -> int:
        key = self._next_id()
        if place.site:
            fields["location"] = self._locations.setdefault(self._facts.code.location(place.site), len(self._locations))
        self._nodes[key], self._order[key] = {**fields, "module": self._module(place.module)}, order
        return key

    def _module(self, key: int | None) -> str:
        names = self._facts.names
        for each in names.lineage(key):
            self._modules[names.module(each)] = self._facts.trace.modules[each].kind
        name = "" if key is None else names.module(key)
        parts = name.split(".")
        for end in range(1, len(parts)):
            self._modules.setdefault(".".join(parts[:end]), "")
        return name
