"""Everything that rules and views ask of a trace, each worked out once."""

from __future__ import annotations

import ast
import math
import re
from functools import cached_property

from gradwidget.analysis import errors
from gradwidget.analysis.graph import no_graph, terms
from gradwidget.analysis.graph.cuts import BlockedGradient, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.analysis.graph.second_backward import SecondBackward, SecondBackwards
from gradwidget.analysis.names import Names
from gradwidget.analysis.source import untraced
from gradwidget.analysis.source.code import Code
from gradwidget.analysis.source.novelty import Novelty
from gradwidget.analysis.source.routes import Routes
from gradwidget.analysis.training.missing_grads import MissingGrads
from gradwidget.analysis.training.steps import Steps
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, FunctionCall, Op, Place, Statistics, Trace


class Facts:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.code = code = Code(trace.sources)
        self.routes = routes = Routes(code)
        self.names = names = Names(trace, code)
        self.flow = flow = Dataflow(trace, code, routes)
        self.timeline = timeline = Timeline(trace, flow)
        self.step = Steps(trace, timeline)
        self.cuts = Cuts(trace, code, routes, flow)
        self.missing_grads = MissingGrads(trace, flow, timeline, self.cuts, names)
        self.novelty = Novelty(trace, code)
        self.second_backwards = SecondBackwards(trace, code, routes, flow, names, self.novelty)
        self.failure = trace.failure
        self.error = errors.recognise(trace.failure.message) if trace.failure else None
        self.failed_pass = trace.failure.backward if trace.failure else None
        self.failed_op = trace.ops.get(trace.failure.op or 0) if trace.failure else None

    def operands(self, op: Op | None) -> list[Op]:
        return [self.trace.ops[key] for key in op.inputs if key in self.trace.ops] if op else []

    def statistics(self, op: Op, operand: int = 0) -> Statistics | None:
        """Of a tensor that went into this operation, at its line's first call. `Rule.measures` must name it."""
        first = next(each for each in (*self.timeline.ops, op) if (each.name, each.place) == (op.name, op.place))
        return self.trace.statistics.get(first.inputs[operand]) if operand < len(first.inputs) else None

    def is_a_weight(self, leaf: int) -> bool:
        return self.trace.leaves[leaf].is_parameter or leaf in self.timeline.trained

    def raised_on(self, read: Op) -> bool:
        """Whether the cell failed on the None that this read of a `.grad` gave."""
        if self.error is not errors.NONE_USED or self.failure is None or read.value_kind != "nothing":
            return False
        is_recent = self.timeline.ops[-1].id - read.id < 10
        return is_recent and self.routes.between(read.place.stack, self.failure.place.stack, same_run=True) is not None

    @cached_property
    def none_gradient(self) -> ast.expr | None:
        """The `x` of an `x.grad` that was None and that the failing expression used, going by the source alone."""
        site = self.failure.place.site if self.failure and self.error is errors.NONE_USED else None
        node = self.code.node_at(site) if site else None
        node = node.func if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else node
        parts = ast.iter_child_nodes(node) if node else ()
        return next((each.value for each in parts if isinstance(each, ast.Attribute) and each.attr == "grad"), None)

    def why_untracked(self, op: int, backward: BackwardPass | None = None) -> BlockedGradient | NoGradInputs | None:
        return no_graph.explain(self.trace, self.flow, self.timeline, self.cuts, op, backward)

    @cached_property
    def failing_backward(self) -> str | None:
        """The name of the custom graph node whose `backward` raised, or refused its arguments."""
        if self.failure is None:
            return None
        inside = {(site.file, site.function) for site in self.failure.place.stack}
        for name, site in self.trace.backwards.items():
            if (site.file, site.function) in inside or f"{site.function}() " in self.failure.message:
                return name
        return None

    @cached_property
    def no_graph(self) -> BlockedGradient | NoGradInputs | None:
        """The cause of "does not require grad", or of an input that a cut keeps out of the graph."""
        backward, ops = self.failed_pass, self.trace.ops
        if backward is None or self.failing_backward:
            return None
        roots = [key for key in backward.roots if key in ops]
        if self.error is errors.NO_GRAPH:
            bare = [key for key in roots if not ops[key].requires_grad]
            found = self.why_untracked(bare[0], backward) if bare else None
            return found or untraced.explain(self.trace, self.code, self.routes, self.flow, self.novelty, backward)
        if self.error is errors.UNUSED_INPUT:
            missing = [each.op for each in backward.asked if not each.in_graph and each.op in ops]
            for key in missing:
                for cut in self.cuts.between(roots, self.flow.live[key or 0]):
                    if any(op.id == key for op in self.flow.upstream(cut.ops)):
                        return BlockedGradient(cut, "fatal", self.flow.leaves(cut.mask), backward)
        if (
            self.error is errors.SECOND_BACKWARD
            and roots
            and (earlier := self.second_backward and self.second_backward.earlier)
        ):
            for term in terms.dead_in(self.flow, self.cuts, backward, self.flow.mask(backward.reached)):
                if term.cut.kind == "gradient" and self.flow.pass_before(term.cut.op.id) is earlier:
                    return BlockedGradient(
                        term.cut, "fatal", term.leaves, backward
                    )  # create_graph keeps the graph, too
        return None

    @cached_property
    def forced_roots(self) -> list[BlockedGradient | NoGradInputs]:
        """Losses that are leaves themselves, because their flag was switched on by hand."""
        for backward in self.timeline.samples:
            root = self.trace.ops.get(backward.roots[0])
            if root and root.leaf is not None and self.flow.inputs[root.id] and math.prod(root.shape) == 1:
                found = self.why_untracked(root.id, backward)
                if isinstance(found, NoGradInputs) and found.frozen:
                    return [found]
                if isinstance(found, BlockedGradient):
                    found.effect = "silent"
                    return [found]
        return []

    @cached_property
    def blocked(self) -> list[BlockedGradient]:
        """Every cut that matters, one entry for each line."""
        found: dict[object, BlockedGradient] = {}
        fatal = [each for each in (self.no_graph, *self.forced_roots) if isinstance(each, BlockedGradient)]
        harmful = [each for each in self.missing_grads.blocked if not each.intended]
        dead = terms.dead_terms(self.flow, self.timeline, self.cuts)
        for each in (*fatal, *harmful, *dead, *self.missing_grads.blocked):
            first = found.setdefault((each.cut.kind, each.cut.site and each.cut.site[:2]), each)
            if first is not each and first.effect == each.effect and first.intended == each.intended:
                first.leaves = list(dict.fromkeys(first.leaves + each.leaves))
                first.cut.ops += each.cut.ops
        return list(found.values())

    @cached_property
    def overwritten_node(self) -> tuple[int, int] | None:
        """The node that raised "modified by an inplace operation", and the storage that it had saved (or 0)."""
        backward = self.failed_pass
        if self.error is not errors.OVERWRITTEN or backward is None or self.failure is None:
            return None
        shape = re.search(r"\[[\w.]+ \[([\d, ]*)\]\]", self.failure.message)
        size = tuple(int(side) for side in shape[1].split(",") if side.strip()) if shape else None
        stale = [
            (saved.shape == size, backward.graph.seqs[node], node, saved.storage)
            for node, slots in backward.saved.items()
            for saved in slots
            if saved.state == "overwritten"
        ]
        return max(stale)[2:] if stale else None

    @cached_property
    def second_backward(self) -> SecondBackward | None:
        """The failed pass ran into an earlier pass's graph: freed, or retained and gone stale since."""
        backward = self.failed_pass
        if backward and self.error is errors.SECOND_BACKWARD:
            freed = [node for node, slots in backward.saved.items() if any(each.state == "freed" for each in slots)]
            return self.second_backwards.of(
                backward, freed or [n for n, seq in enumerate(backward.graph.seqs) if seq >= 0]
            )
        if backward and self.overwritten_node:
            found = self.second_backwards.of(backward, [self.overwritten_node[0]])
            seq = backward.graph.seqs[self.overwritten_node[0]]
            in_a_loop = found.earlier.iteration < backward.iteration if found.earlier else backward.repeats
            if seq < backward.previous_seq and in_a_loop and found.carried is not None:
                return found if found.carried or not self._is_anothers_turn(backward) else None
        return None

    def _is_anothers_turn(self, backward: BackwardPass) -> bool:
        """Several optimizers that take turns on one forward pass: the fault is the step between, not the sharing."""
        updates = [each for each in self.trace.optimizer_steps if each.id < backward.id]
        zero_grads = [each for each in self.trace.zero_grads if updates and updates[-1].id < each.id < backward.id]
        return bool(zero_grads) and all(each.leaves.isdisjoint(updates[-1].held) for each in zero_grads)

    def is_second_derivative(self, backward: BackwardPass) -> bool:
        """Whether `autograd.grad` differentiates a gradient by the tensor that it was first taken by."""
        gradients = (
            op for op in self.flow.upstream(backward.roots, lambda op: op.leaf is None) if op.name == "gradient"
        )
        earlier = (self.flow.pass_before(op.id) for op in gradients)
        asked = {each.op for each in backward.asked}
        return any(each and each.creates_graph and asked & {other.op for other in each.asked} for each in earlier)

    def node_op(self, backward: BackwardPass, node: int) -> Op | None:
        seq = backward.graph.seqs[node]
        if not backward.own_thread or seq < 0:
            return None
        op = self.flow.producer(seq)
        if op is None and not backward.traced and (alike := self._traced_alike(backward)):
            return self.flow.producer(alike.graph.seqs[node])
        return op

    def node_name(self, backward: BackwardPass, node: int) -> str:
        """What the user called, where that is one word; else what the node does."""
        op, own = self.node_op(backward, node), plain_name(backward.graph.names[node])
        return op.name if op and is_a(op.name, "layer") else own

    def node_place(self, backward: BackwardPass, node: int) -> Place:
        op = self.node_op(backward, node)
        call = self.calls.get(backward.graph.seqs[node]) if backward.own_thread else None
        return call.place if call else op.place if op else Place()

    @cached_property
    def calls(self) -> dict[int, FunctionCall]:
        return {call.seq: call for call in self.trace.calls}

    def _traced_alike(self, backward: BackwardPass) -> BackwardPass | None:
        """A traced pass of the same line with the very same graph lends its lines to one that was not traced."""
        if backward not in self._alike:
            graph = backward.graph
            same = (
                each
                for each in self.trace.passes[::-1]
                if each.traced and each.place.stack == backward.place.stack
                if (each.graph.names, each.graph.edges) == (graph.names, graph.edges)
                if each.seq - each.previous_seq == backward.seq - backward.previous_seq
            )
            self._alike[backward] = next(same, None)
        return self._alike[backward]

    @cached_property
    def _alike(self) -> dict[BackwardPass, BackwardPass | None]:
        return {}
