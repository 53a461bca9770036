"""For `graph-reused`: the part of the failed pass's graph that an earlier pass went through too."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.second_backward import SecondBackward, seqs_of
from gradwidget.data.trace import BackwardPass, Op


class Sharing:
    def __init__(self, facts: Facts, found: SecondBackward) -> None:
        self._flow = flow = facts.flow
        self.backward, self.earlier = found.backward, found.earlier
        self.name = f"`{found.name}`" if found.name else "it"
        seqs = set(found.earlier.graph.seqs) if found.earlier else set()
        graph = flow.in_graph(found.backward.roots)
        self.old = flow.in_graph(op.id for op in graph if op.requires_grad and not seqs.isdisjoint(seqs_of(op)))
        self.fresh = self.only_in(found.backward)
        self.shared = self.taken_by(found.backward)
        self.leaves = {key for op in self.shared for key in flow.leaves(flow.live[op.id])}
        operands = (each for op in self.fresh for each in flow.operands(op) if each.requires_grad)
        self.fresh_leaves = {each.leaf for each in operands if each.leaf is not None}

    def only_in(self, backward: BackwardPass) -> list[Op]:
        """The operations that one of the two passes has to itself."""
        old = {op.id for op in self.old}
        return [op for op in self._flow.in_graph(backward.roots) if op.id not in old]

    def taken_by(self, backward: BackwardPass) -> list[Op]:
        """The values of the common part that its own operations start from."""
        taken = {key for op in self.only_in(backward) for key in self._flow.inputs[op.id]} | set(backward.roots)
        return [op for op in self.old if op.id in taken]
