"""A backward pass that runs into the graph of an earlier one: which tensor leads there, carried or shared."""

from collections.abc import Iterable
from dataclasses import dataclass

from gradwidget.analysis import errors, failure
from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.names import Names
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op, Site, Trace
from gradwidget.source.code import Code
from gradwidget.source.guesses import Guesses
from gradwidget.source.routes import Routes, Store

MOST_EARLIER = 200  # passes that are searched for the same nodes; each search reads a whole graph
MOST_CARRIED = 8


@dataclass
class SecondBackward:
    backward: BackwardPass
    earlier: BackwardPass | None  # None: it was not recorded
    carried: bool | None  # handed from one round of a loop to the next, or else computed once; None: no telling
    name: str
    site: Site | None  # where it is assigned or computed
    op: Op | None = None
    user: Op | None = None  # the first operation that took it up again
    nodes: tuple[int, ...] = ()  # the freed or stale nodes of the old graph
    on_object: bool = False
    others: tuple["SecondBackward", ...] = ()  # further state that is carried beside it


class SecondBackwards:
    def __init__(self, trace: Trace, code: Code, routes: Routes, flow: Dataflow, names: Names, guess: Guesses) -> None:
        self._trace, self._code, self._routes, self._flow, self._names = trace, code, routes, flow, names
        self._guess = guess

    def behind_error(self, error: errors.Message | None, backward: BackwardPass) -> SecondBackward | None:
        """The failed pass ran into an earlier pass's graph: freed, or retained and gone stale since."""
        if error is errors.SECOND_BACKWARD:
            freed = [node for node, slots in backward.saved.items() if any(each.state == "freed" for each in slots)]
            return self.of(backward, freed or [node for node, seq in enumerate(backward.graph.seqs) if seq >= 0])
        if stale := failure.overwritten_node(self._trace):
            found = self.of(backward, [stale[0]])
            in_a_loop = found.earlier.iteration < backward.iteration if found.earlier else backward.repeats
            if backward.graph.seqs[stale[0]] < backward.previous_seq and in_a_loop and found.carried is not None:
                return found if found.carried or not self._is_anothers_turn(backward) else None
        return None

    def _is_anothers_turn(self, backward: BackwardPass) -> bool:
        """Several optimizers that take turns on one forward pass: the fault is the step between, not the sharing."""
        updates = [each for each in self._trace.optimizer_steps if each.id < backward.id]
        zero_grads = [each for each in self._trace.zero_grads if updates and updates[-1].id < each.id < backward.id]
        return bool(zero_grads) and all(each.leaves.isdisjoint(updates[-1].held) for each in zero_grads)

    def of(self, backward: BackwardPass, suspect_nodes: Iterable[int]) -> SecondBackward:
        """`suspect_nodes` are the nodes that could not run, or any that an earlier pass went through."""
        graph = backward.graph
        suspects = {graph.seqs[node]: node for node in suspect_nodes}
        earlier, shared = None, set()
        before = [each for each in self._trace.passes if each.id < backward.id and not each.failed]
        for each in before[::-1][:MOST_EARLIER]:
            if not suspects.keys().isdisjoint(each.graph.seqs) and (earlier is None or earlier.retains):
                earlier, shared = each, set(each.graph.seqs) - {-1}
        if earlier is None:  # a failed pass frees nodes too, but only the older ones can be at fault
            watermark = backward.previous_seq or self._trace.first_seq
            shared = {seq for seq in graph.seqs if 0 <= seq < watermark}
        nodes = tuple(node for seq, node in suspects.items() if seq in shared) or tuple(suspects.values())
        doomed = {graph.seqs[node] for node in backward_graph.above(graph, nodes)} if nodes else set(graph.seqs)
        found = self._from_log(backward, earlier, shared, doomed) if backward.roots else None
        found = found or self._from_variables(backward, earlier, doomed)
        found.nodes = nodes
        return found

    def _from_log(
        self, backward: BackwardPass, earlier: BackwardPass | None, shared: set[int], doomed: set[int]
    ) -> SecondBackward | None:
        flow = self._flow
        ops = [op for op in flow.in_graph(backward.roots) if not doomed.isdisjoint(seqs_of(op))]
        old = {op.id for op in ops if not shared.isdisjoint(seqs_of(op))}
        new_round = self._new_round(earlier, backward)
        if new_round is not None and earlier is not None:
            rerun = {op.place.stack for op in flow.ops.values() if new_round <= op.id < backward.id}
            kept = [
                (op, user)
                for op, user in self._crossings(ops, {op.id for op in ops if op.id < new_round})
                if op.name != "input" and (op.id > earlier.id or op.place.stack in rerun)
            ]
            if kept:
                found, *others = (self._carried(backward, earlier, *each) for each in kept[:MOST_CARRIED])
                found.others = tuple(others)
                return found
        crossings = self._crossings(ops, old) or [(op, None) for op in ops if op.id in old and op.id in backward.roots]
        if not crossings:
            return None
        op, user = crossings[0]
        if op.name == "input":
            if user and backward.repeats and self._trace.passes[0].seq <= op.seqs[0] < backward.previous_seq:
                carried = self._carried_unseen(backward, earlier, user)
                # A variable that still holds it was not handed on from step to step, but made once.
                if carried.site or all(each.seq != op.seqs[0] for each in self._trace.variables):
                    return carried
            found = self._from_variables(backward, earlier, {op.seqs[0]})
            found.op, found.user = op, user
            return found
        if earlier is None and self._is_recomputed(op, ops, backward):
            return self._carried(backward, None, op, user)
        return self._computed_once(backward, earlier, op, user)

    def _computed_once(
        self, backward: BackwardPass, earlier: BackwardPass | None, op: Op, user: Op | None
    ) -> SecondBackward:
        """The line to change is in the function that uses the tensor again, and not one that only reshapes it."""
        flow, made, beside = self._flow, op, (user or backward).place.stack
        while (stack := self._routes.lifted(made.place.stack, beside)) == made.place.stack and is_a(made.name, "view"):
            sources = [each for each in flow.operands(made) if each.requires_grad]
            if not sources or sources[-1].leaf is not None or sources[-1].name in ("input", "apply"):
                break
            made = sources[-1]
        lifted = made._replace(place=made.place._replace(stack=stack))
        return SecondBackward(backward, earlier, False, self._names.value(lifted), lifted.place.site, op, user)

    def _is_recomputed(self, op: Op, ops: list[Op], backward: BackwardPass) -> bool:
        """Whether its line has run again since the last backward pass, or in this cell if there was none."""
        before = self._flow.pass_before(backward.id)
        start = before.id if before and op.id > self._trace.since else self._trace.since
        return op.id < start and any(other.id > start and other.place.site == op.place.site for other in ops)

    def _crossings(self, ops: list[Op], old: set[int]) -> list[tuple[Op, Op | None]]:
        flow = self._flow
        pairs = {key: user for user in ops[::-1] if user.id not in old for key in flow.inputs[user.id] if key in old}
        return [(flow.ops[key], pairs[key]) for key in sorted(pairs, reverse=True)]

    def _new_round(self, earlier: BackwardPass | None, backward: BackwardPass) -> int | None:
        """When, after `earlier`, a line that had run before it ran again."""
        if earlier is None:
            return None
        ops = [op for op in self._flow.ops.values() if op.requires_grad and op.leaf is None and op.name != "input"]
        seen = {op.place.stack for op in ops if op.id < earlier.id}
        return next((op.id for op in ops if earlier.id < op.id < backward.id and op.place.stack in seen), None)

    def _carried(self, backward: BackwardPass, earlier: BackwardPass | None, op: Op, user: Op | None) -> SecondBackward:
        route = self._routes.between(op.place.stack, user.place.stack) if user else None
        keeper = next((store for store in route or () if store.outlives), None)
        if keeper is None and user:  # the nearest route is this round's value, used beside the last round's
            feeding = self._routes.keepers(user.place.stack)
            keeper = next((each for each in feeding if self._routes.feeds(op.place.stack, each.value)), None)
        keeper = keeper or next((store for store in route or () if not store.replaces), None)
        if keeper is None or keeper.is_a_loop:
            keeper = self._container_of(op)
        if keeper is None:
            name = self._code.operand(op.place.site) if op.name == "__setitem__" else self._names.value(op)
            return SecondBackward(backward, earlier, True, name, op.place.site, op, user)
        site = self._code.site(keeper.statement)
        return SecondBackward(backward, earlier, True, keeper.target, site, op, user, on_object=keeper.name[0] == ".")

    def _container_of(self, op: Op) -> Store | None:
        """The statement that put it into the list in which the run found it."""
        holders = (each.name for each in self._trace.containers if not set(seqs_of(op)).isdisjoint(each.seqs))
        stores = (each for name in holders for each in self._routes.stores_to(name) if not each.replaces)
        return next((each for each in stores if self._routes.feeds(op.place.stack, each.value)), None)

    def _carried_unseen(self, backward: BackwardPass, earlier: BackwardPass | None, user: Op) -> SecondBackward:
        """It was made in an earlier round of the loop, which was not traced."""
        if (keeper := self._guess.only_keeper(user.place.stack)) is None:
            return SecondBackward(backward, earlier, True, "", None, user=user)
        return SecondBackward(backward, earlier, True, keeper.target, self._guess.site(keeper.statement), user=user)

    def _from_variables(self, backward: BackwardPass, earlier: BackwardPass | None, seqs: set[int]) -> SecondBackward:
        """With no log to go by: variables that point into the graph, and the statements that assign them."""
        trace = self._trace
        variables = sorted(
            (each for each in trace.variables if each.seq >= 0 and each.seq in seqs), key=lambda each: each.seq
        )
        old = [each for each in variables if each.seq < (backward.previous_seq or trace.first_seq)]
        from_before = [each for each in old if each.seq < trace.first_seq]
        for variable in variables if not from_before else ():
            if store := self._guess.keeper_of(variable.name, backward.place.stack):
                site = self._guess.site(store.statement)
                return SecondBackward(backward, earlier, True, variable.name, site, on_object=store.name[0] == ".")
        if old:
            variable = (from_before or old)[-1]
            return SecondBackward(backward, earlier, False, variable.name, self._guess.assignment(variable.name))
        known = bool(backward.previous_seq) and trace.watched
        is_older = any(0 <= seq < trace.first_seq for seq in seqs)
        recurs = backward.repeats and earlier is None and not is_older
        return SecondBackward(backward, earlier, recurs if known else None, "", None)


def seqs_of(op: Op) -> range:
    return range(op.seqs[0], max(op.seqs[1], op.seqs[0] + (op.name in ("input", "apply"))))
