"""A backward pass that runs into the graph of an earlier one: which tensor leads there, carried or shared."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from gradwidget.analysis.graph import backward_graph
from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.analysis.names import Names
from gradwidget.analysis.source.code import Code, text
from gradwidget.analysis.source.novelty import Novelty
from gradwidget.analysis.source.routes import Routes, Stack, Store
from gradwidget.data.trace import BackwardPass, Op, Site, Trace


@dataclass
class SecondBackward:
    backward: BackwardPass
    earlier: BackwardPass | None  # None: it was not recorded
    carried: bool | None  # handed from one round of a loop to the next, or else computed once; None: no telling
    name: str
    site: Site | None  # where it is assigned or computed
    op: Op | None = None
    user: Op | None = None  # the first operation that took it up again
    nodes: tuple[int, ...] = ()  # the spoiled nodes of the old graph
    on_object: bool = False


class SecondBackwards:
    def __init__(
        self, trace: Trace, code: Code, routes: Routes, flow: Dataflow, names: Names, novelty: Novelty
    ) -> None:
        self._novelty = novelty
        self._trace, self._code, self._routes, self._flow, self._names = trace, code, routes, flow, names

    def of(self, backward: BackwardPass, non_finite: Iterable[int]) -> SecondBackward:
        """`spoiled` are the nodes that could not run, or any that an earlier pass went through."""
        graph = backward.graph
        suspects = {graph.seqs[node]: node for node in non_finite}
        earlier, shared = None, set()
        for each in [each for each in self._trace.passes if each.id < backward.id and not each.failed][-200:][::-1]:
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
        ops = [op for op in flow.in_graph(backward.roots) if not doomed.isdisjoint(_seqs(op))]
        old = {op.id for op in ops if not shared.isdisjoint(_seqs(op))}
        new_round = self._new_round(earlier, backward)
        if new_round is not None and earlier is not None:
            rerun = {op.place.stack for op in flow.ops.values() if new_round <= op.id < backward.id}
            for op, user in self._crossings(ops, {op.id for op in ops if op.id < new_round}):
                if op.name != "input" and (op.id > earlier.id or op.place.stack in rerun):
                    return self._carried(backward, earlier, op, user)
        crossings = self._crossings(ops, old) or [(op, None) for op in ops if op.id in old and op.id in backward.roots]
        if not crossings:
            return None
        op, user = crossings[0]
        if op.name == "input":
            if user and backward.repeats and self._trace.passes[0].seq <= op.seqs[0] < backward.previous_seq:
                return self._carried_unseen(backward, earlier, user)
            found = self._from_variables(backward, earlier, {op.seqs[0]})
            found.op, found.user = op, user
            return found
        if earlier is None and op.id < self._trace.since and self._is_recomputed(op, ops):
            return self._carried(backward, None, op, user)
        return SecondBackward(backward, earlier, False, self._names.value(op), op.place.site, op, user)

    def _is_recomputed(self, op: Op, ops: list[Op]) -> bool:
        return any(other.id > self._trace.since and other.place.site == op.place.site for other in ops)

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
            feeding = self._keepers(user.place.stack)
            keeper = next((each for each in feeding if self._routes.feeds(op.place.stack, each.value)), None)
        keeper = keeper or next((store for store in route or () if not store.replaces), None)
        if keeper is None or isinstance(keeper.statement, ast.For):
            return SecondBackward(backward, earlier, True, self._names.value(op), op.place.site, op, user)
        site = self._code.site(keeper.statement)
        return SecondBackward(backward, earlier, True, _target(keeper), site, op, user, on_object=keeper.name[0] == ".")

    def _carried_unseen(self, backward: BackwardPass, earlier: BackwardPass | None, user: Op) -> SecondBackward:
        """It was made in an earlier round of the loop, which was not traced."""
        keepers = [each for each in self._keepers(user.place.stack) if not _detaches(each)]
        if len({each.statement for each in keepers}) != 1:
            return SecondBackward(backward, earlier, True, "", None, user=user)
        site = self._code.site(keepers[0].statement)
        return SecondBackward(backward, earlier, True, _target(keepers[0]), site, user=user)

    def _keepers(self, stack: Stack) -> list[Store]:
        """The stores that can hand a value from an earlier round to the expression at the top of this stack."""
        start = self._code.node_at(stack[0]) if stack else None
        walk = self._routes.walk(start, stack) if start else ()
        return list(dict.fromkeys(route[-1] for _, route in walk if route and route[-1].outlives))

    def _from_variables(self, backward: BackwardPass, earlier: BackwardPass | None, seqs: set[int]) -> SecondBackward:
        """With no log to go by: variables that point into the graph, and the statements that assign them."""
        trace = self._trace
        variables = sorted(
            (each for each in trace.variables if each.seq >= 0 and each.seq in seqs), key=lambda each: each.seq
        )
        keepers = self._keepers(backward.place.stack)
        old = [each for each in variables if each.seq < (backward.previous_seq or trace.first_seq)]
        from_before = [each for each in old if each.seq < trace.first_seq]
        if not from_before:
            for variable in variables:
                for store in self._routes.stores_to(variable.name):
                    is_kept = any(store.statement is keeper.statement for keeper in keepers) or _feeds_itself(store)
                    if is_kept and not _detaches(store):
                        site = self._code.site(store.statement)
                        return SecondBackward(
                            backward, earlier, True, variable.name, site, on_object=store.name[0] == "."
                        )
        if old:
            variable = (from_before or old)[-1]
            return SecondBackward(backward, earlier, False, variable.name, self.unseen_assignment(variable.name))
        known = bool(backward.previous_seq) and trace.watched
        recurs = (
            known
            and backward.repeats
            and earlier is None
            and not any(seq < trace.first_seq for seq in seqs if seq >= 0)
        )
        return SecondBackward(backward, earlier, recurs if known else None, "", None)

    def unseen_assignment(self, name: str) -> Site | None:
        """Of a variable whose tensor is not in the log: its only assignment, or the only one that was never traced."""
        statements = (each.statement for each in self._routes.stores_to(name) if self._trace.untraced_starts)
        new = self._novelty.only(filter(self._novelty.is_new, statements))
        return self.only_assignment(name) or (self._code.site(new) if new else None)

    def only_assignment(self, name: str) -> Site | None:
        """A cell that ran twice counts once."""
        stores = [each for each in self._routes.stores_to(name) if not isinstance(each.value, ast.Constant)]
        stores = stores if len(stores) == 1 else [each for each in stores if each.replaces or not name.endswith("]")]
        is_one = len({ast.dump(each.statement) for each in stores}) == 1
        return self._code.site(stores[-1].statement) if is_one else None


def _seqs(op: Op) -> range:
    return range(op.seqs[0], max(op.seqs[1], op.seqs[0] + (op.name in ("input", "apply"))))


def _target(store: Store) -> str:
    for node in ast.walk(store.statement):
        if isinstance(node, ast.Attribute) and f".{node.attr}" == store.name:
            return text(node)
    return store.name if store.key is None else f"{store.name}[{store.key!r}]"


def _feeds_itself(store: Store) -> bool:
    return store.name[0] == "." and any(f".{getattr(node, 'attr', '')}" == store.name for node in ast.walk(store.value))


def _detaches(store: Store) -> bool:
    return any(getattr(node, "attr", "") in ("detach", "data", "item") for node in ast.walk(store.value))
