"""A graph's nodes and edges, indexed for drawing and without the nodes that are only noise."""

from collections import defaultdict
from collections.abc import Sequence

from gradwidget.data.finding import Finding
from gradwidget.data.schema import Graph

_TRANSPOSES = {"TBackward0", "t"}


class Wiring:
    """Leaves stand outside the forward order: a shared weight is drawn beside each operation that uses it."""

    def __init__(self, graph: Graph, findings: Sequence[Finding]) -> None:
        self.graph = graph
        self.nodes = {node.id: node for node in graph.nodes}
        self.sources: defaultdict[int, list[int]] = defaultdict(list)
        self.users: defaultdict[int, list[int]] = defaultdict(list)
        for made, used in dict.fromkeys(graph.edges):
            if made in self.nodes and used in self.nodes:
                self.sources[used].append(made)
                self.users[made].append(used)
        self.blame = self._blame(findings)
        self._skip_weight_transposes()
        self.leaves = {
            key
            for key, node in self.nodes.items()
            if node.kind in ("parameter", "input") and self.users[key] and not self.sources[key]
        }
        self.sequence = [node for key, node in self.nodes.items() if key not in self.leaves]
        self.leaves_of = {
            node.id: [self.nodes[source] for source in self.sources[node.id] if source in self.leaves]
            for node in self.sequence
        }

    def _blame(self, findings: Sequence[Finding]) -> dict[int, tuple[int, ...]]:
        """The findings at each node: where one happened or, failing that, at the parameters that it affects."""
        parameters = {node.name: node.id for node in self.graph.nodes if node.kind == "parameter"}
        blame: dict[int, tuple[int, ...]] = {}
        for index, finding in enumerate(findings):
            places = {key for key in finding.nodes if key in self.nodes}
            for key in places or {parameters[name] for name in finding.parameters if name in parameters}:
                blame[key] = (*blame.get(key, ()), index)
        return blame

    def _skip_weight_transposes(self) -> None:
        skipped = set()
        for node in self.graph.nodes:
            if node.op not in _TRANSPOSES or node.kind != "op" or node.mark or node.id in self.blame:
                continue
            sources, users = self.sources[node.id], self.users[node.id]
            if len(sources) == 1 and users and self.nodes[sources[0]].kind == "parameter":
                skipped.add(node.id)
                self.users[sources[0]].extend(users)
                for user in users:
                    self.sources[user] = [sources[0] if key == node.id else key for key in self.sources[user]]
        for weight in {self.sources[key][0] for key in skipped}:
            self.users[weight] = [key for key in self.users[weight] if key not in skipped]
        for key in skipped:
            del self.nodes[key]
