"""What each leaf is for, going by what the run does with it. This is where gradwidget judges intent."""

from enum import Enum, auto
from functools import cached_property

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.names import Names
from gradwidget.analysis.training.timeline import Timeline
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op, Trace


class Role(Enum):
    LEARNER = auto()  # it is trained, or all the signs are that it should be
    FROZEN = auto()
    FIXED = auto()  # it requires grad, but only serves the training of something else, as a teacher or a critic does
    HELPER = auto()  # a moving average, or a snapshot whose gradient corrects another's
    INPUT = auto()


class Roles:
    def __init__(self, trace: Trace, flow: Dataflow, timeline: Timeline, names: Names) -> None:
        self._trace, self._flow, self._timeline, self._names = trace, flow, timeline, names
        self.trained_models = {names.root(key) for key in timeline.trained} - {None}
        self._is_critic: dict[int, bool] = {}

    def __call__(self, key: int) -> Role:
        trace, timeline = self._trace, self._timeline
        if key in self._moving_averages:
            return Role.HELPER
        if not trace.leaves[key].trainable and key not in timeline.norms:
            return Role.FROZEN
        if key in timeline.trained or key in self.inspected:
            return Role.LEARNER
        if not trace.optimizer_steps:
            return Role.LEARNER if self._would_learn(key) else Role.FIXED
        if key in self._grad_sources:
            return Role.HELPER
        if not trace.leaves[key].is_parameter and self._is_input(key):
            return Role.INPUT
        # Other things are trained. It was forgotten only if it gets a gradient that serves no purpose.
        has_gradient = any(norm for _, norm in timeline.norms.get(key, ()))
        is_fixed = not has_gradient or key in self._copies or self._passes_gradients_on(key)
        return Role.FIXED if is_fixed else Role.LEARNER

    @cached_property
    def inspected(self) -> set[int]:
        """Leaves whose `.grad` the user asked for, where nothing better shows what is meant to learn."""
        reads = () if self._trace.optimizer_steps else self._timeline.reads
        return {source.leaf for op, source in reads if source.leaf is not None and op.place.direct}

    def _would_learn(self, key: int) -> bool:
        """In a run where no optimizer steps."""
        timeline = self._timeline
        if timeline.updates:
            return self._names.root(key) in self.trained_models
        if timeline.held & timeline.reached:
            return key in timeline.held
        # A cell that reads the gradients of its inputs alone is explaining a model, not training it.
        return not self.inspected or any(self._trace.leaves[each].is_parameter for each in self.inspected)

    @cached_property
    def _moving_averages(self) -> set[int]:
        """Leaves that are kept up to date from other leaves' values."""
        flow, timeline = self._flow, self._timeline
        first = timeline.completed[0].id if timeline.completed else 0
        writes = ((op, leaf) for op, leaf in timeline.leaf_writes if op.id > first and op.id not in flow.from_gradient)
        return {leaf for op, leaf in writes if flow.lost[op.id] & ~flow.mask([leaf])}

    def is_a_copy(self, key: int) -> bool:
        """Whether its values were set from those of a leaf that is trained."""
        return key in self._copies or key in self._moving_averages

    @cached_property
    def _copies(self) -> set[int]:
        """A target network gets its weights so, and its first refresh may come long after the run's start."""
        trained = self._flow.mask(self._timeline.trained)
        return {
            leaf for op, leaf in self._timeline.leaf_writes if op.name == "copy_" and self._flow.lost[op.id] & trained
        }

    @cached_property
    def _grad_sources(self) -> set[int]:
        """Leaves whose `.grad` goes into another tensor's gradient or values, as a snapshot's does in SVRG."""
        flow, timeline, ops = self._flow, self._timeline, self._trace.ops
        gradients = {op.storage for op, _ in timeline.reads}
        sinks = [op for op in timeline.ops if op.writes and op.storage in gradients]
        sinks += [op for op, _ in timeline.leaf_writes]
        sinks += [ops[each.replaced] for each in self._trace.zero_grads if each.replaced in ops]
        starts = [key for sink in sinks for key in (sink.inputs[1:] if sink.writes else [sink.id])]
        used = {op.id for op in flow.upstream(starts, lambda op: op.id in flow.from_gradient and not op.requires_grad)}
        return {source.leaf for op, source in timeline.reads if op.id in used and op.place.direct and source.leaf}

    @cached_property
    def _asked_about(self) -> set[int | None]:
        timeline = self._timeline
        asked = {op.leaf for backward in timeline.samples for op in self._flow.asked_by(backward)}
        return asked | {source.leaf for op, source in timeline.reads if not op.place.clips}

    def _is_input(self, key: int) -> bool:
        """A plain tensor whose gradient is looked at, that is new at every step, or that is used as a batch is."""
        trace, timeline, leaf = self._trace, self._timeline, self._trace.leaves[key]
        is_used_once = len(timeline.norms.get(key, ())) == 1 and (trace.iterations > 1 or not leaf.name)

        def takes_a_batch(op: Op) -> bool:
            keeps_rows = len(leaf.shape) > 1 and (op.shape[:1] == leaf.shape[:1] or op.name == "__getitem__")
            return keeps_rows or is_a(op.name, "loss") or (op.place.module is not None and bool(op.place.via))

        uses = timeline.uses.get(key, []) if leaf.module is None else []
        return key in self._asked_about or is_used_once or any(map(takes_a_batch, uses))

    def _passes_gradients_on(self, key: int) -> bool:
        """A part that runs in eval mode, a critic of what is trained, or a model whose input is being optimised."""
        lineage = self._names.lineage(self._trace.leaves[key].module)
        if not lineage or not self.trained_models:
            return bool(lineage)
        owner, model, is_apart = lineage[0], lineage[-1], lineage[-1] not in self.trained_models
        modes = [dict(op.place.calls) for op in self._timeline.uses.get(key, []) if op.requires_grad]
        if modes and all(each.get(owner) is False and (is_apart or each.get(model, True)) for each in modes):
            return True
        if is_apart and model not in self._is_critic:
            self._is_critic[model] = self._judges_what_is_trained(model)
        return is_apart and self._is_critic[model]

    def _judges_what_is_trained(self, model: int) -> bool:
        flow, timeline = self._flow, self._timeline
        family = [each for each in timeline.norms if self._names.root(each) == model]
        if all(len(self._trace.leaves[each].shape) < 2 for each in family):
            return False  # no network, but a loss with a few weights of its own
        uses, trained = [op for each in family for op in timeline.uses.get(each, [])], flow.mask(timeline.trained)
        judging = [op for op in uses if flow.live[op.id] & trained]
        return bool(judging) and (len(judging) < len(uses) or not self._is_compared_with_data(max(judging)))

    def _is_compared_with_data(self, last_use: Op) -> bool:
        """A decoder's output is set against targets; a critic's is the score itself, or is set against a constant."""
        flow = self._flow
        later = (op for op in flow.downstream([last_use.id], lambda op: bool(flow.live[op.id])) if flow.live[op.id])
        others = (each for op in later for each in flow.operands(op) if not each.requires_grad and each.leaf is None)
        return any(each.shape[:1] == last_use.shape[:1] and not is_a(each.name, "constant") for each in others)
