"""Everything that rules and views ask of a trace, each worked out once."""

from functools import cached_property

from gradwidget.analysis import errors
from gradwidget.analysis.graph import blocked, terms
from gradwidget.analysis.graph.cuts import BlockedGradient, Cuts
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.graph.no_graph import NoGradInputs
from gradwidget.analysis.graph.second_backward import SecondBackward, SecondBackwards
from gradwidget.analysis.learning import histories
from gradwidget.analysis.learning.axes import Axes
from gradwidget.analysis.learning.batches import Batches
from gradwidget.analysis.learning.histories import ModelHistory
from gradwidget.analysis.learning.kinds import Kinds
from gradwidget.analysis.learning.objectives import Objectives
from gradwidget.analysis.learning.progress import Training, trainings
from gradwidget.analysis.names import Names
from gradwidget.analysis.training.grad_history import GradHistory
from gradwidget.analysis.training.missing_grads import MissingGrads
from gradwidget.analysis.training.roles import Roles
from gradwidget.analysis.training.steps import Steps
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.analysis.training.turns import Turns
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op, Place, Statistics, Trace
from gradwidget.data.wording import WORDS
from gradwidget.source.code import Code
from gradwidget.source.guesses import Guesses
from gradwidget.source.pending import Pending
from gradwidget.source.routes import Routes


class Facts:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.words = trace, WORDS[trace.subject]
        self.code = code = Code(trace)
        self.routes = routes = Routes(code)
        self.names = names = Names(trace, code)
        self.flow = flow = Dataflow(trace, code, routes)
        self.timeline = timeline = Timeline(trace, flow)
        self.step, self.role = Steps(trace, timeline), Roles(trace, flow, timeline, names)
        self.grads = GradHistory(trace, code, flow, timeline)
        self.turns = Turns(trace, flow, timeline, self.grads)
        self.guess = Guesses(trace, code, routes, names, timeline)
        self.cuts = Cuts(code, routes, flow, self.guess)
        self.missing_grads = MissingGrads(trace, flow, timeline, self.cuts, names, self.role, self.grads, self.turns)
        self.second_backwards = SecondBackwards(trace, code, routes, flow, names, self.guess)
        self.kinds, self.axes = Kinds(flow), Axes(flow)
        self.objectives = Objectives(trace, flow, timeline, self.kinds)
        self.batches = Batches(trace)
        self.pending = Pending(trace, code, routes)
        self.failure = trace.failure
        self.error = errors.of(trace.failure)
        self.failed_pass = trace.failure.backward if trace.failure else None
        self.failed_op = trace.ops.get(trace.failure.op or 0) if trace.failure else None
        self.calls = {call.seq: call for call in trace.calls}
        self._alike: dict[BackwardPass, BackwardPass | None] = {}

    def statistics(self, op: Op, operand: int = 0) -> Statistics | None:
        """Of a tensor that went into this operation, at its line's first call. `Rule.measures` must name it."""
        first = next(each for each in (*self.timeline.ops, op) if (each.name, each.place) == (op.name, op.place))
        return self.trace.statistics.get(first.inputs[operand]) if operand < len(first.inputs) else None

    @cached_property
    def trainings(self) -> list[Training]:
        return trainings(self.trace, self.timeline, self.objectives, self.step)

    @cached_property
    def histories(self) -> list[ModelHistory]:
        return histories.of(self)

    @property
    def is_interrupted(self) -> bool:
        """The last kind ends a cell that awaits."""
        return bool(self.failure and self.failure.kind in ("KeyboardInterrupt", "Terminated", "CancelledError"))

    @property
    def is_cut_short(self) -> bool:
        return self.trace.stop is not None or self.is_interrupted

    @cached_property
    def has_hidden_path(self) -> bool:
        """Whether some value went through an index that this version of torch did not show."""
        ops, flow = self.timeline.ops if self.trace.hides_indexing else [], self.flow
        places = {op.place.stack for op in ops if op.name in ("input", "apply", "rewrap")}
        indices = (op for op in ops if op.value_kind in ("int", "bool") and op.id not in flow.users)
        return any(map(self.routes.goes_through_an_index, places)) or any(flow.lost[op.id] for op in indices)

    def is_a_weight(self, leaf: int) -> bool:
        return self.trace.leaves[leaf].is_parameter or leaf in self.timeline.trained

    @cached_property
    def second_backward(self) -> SecondBackward | None:
        return self.second_backwards.behind_error(self.error, self.failed_pass) if self.failed_pass else None

    @cached_property
    def no_graph(self) -> BlockedGradient | NoGradInputs | None:
        return blocked.behind_error(self.trace, self.flow, self.timeline, self.cuts, self.second_backward)

    @cached_property
    def forced_loss(self) -> BlockedGradient | NoGradInputs | None:
        return blocked.behind_forced_flag(self.trace, self.flow, self.timeline, self.cuts)

    @cached_property
    def blocked(self) -> list[BlockedGradient]:
        """Every cut that matters."""
        unanswered = (blocked.behind_unused_input(self.flow, self.cuts, each) for each in self.timeline.empty_answers)
        fatal = [each for each in (self.no_graph, self.forced_loss, *unanswered) if isinstance(each, BlockedGradient)]
        dead = terms.dead_terms(self.flow, self.timeline, self.grads, self.cuts)
        return blocked.by_line([*fatal, *self.missing_grads.blocked, *dead])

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
