"""Opens the whole way from a cut to the loss, where backward can then go through what lies before the cut."""

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.cuts import BlockedGradient, Cut
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.outside_torch import Translator
from gradwidget.fixes.plan import Plan
from gradwidget.source.calls import called_name
from gradwidget.source.code import text

_WRAPPERS = ("Parameter", "Variable")


class Reconnection:
    """A value that was cut once may be cut again further on, which the run cannot show as a cut."""

    def __init__(self, edit: Editor, found: BlockedGradient, cuts: Sequence[Cut]) -> None:
        self._edit, self._facts, self._flow = edit, edit.facts, edit.facts.flow
        self._backward, self._cuts = found.backward, cuts
        roots = found.backward.roots if found.backward else [key for cut in cuts for key in cut.ops]
        # Buffers lead back into earlier steps, whose graphs are gone.
        end = found.backward.id if found.backward else 0
        own = (each.id for each in self._facts.timeline.updates if each.id < end and each.held & set(found.leaves))
        start = max(own, default=0)
        self._behind = {op.id: op for op in self._flow.upstream(roots, lambda op: op.id > start)}
        self.starts = need([self._behind[key] for cut in cuts for key in cut.ops if key in self._behind])
        self._later = sorted(self._flow.downstream([op.id for op in self.starts], lambda op: True))
        self._way = [op for op in self._later if op.id in self._behind]
        self.plan = Plan(edit)
        in_torch = (op for op in self._way if op.value_kind == "float" and op.name != "input" and op.place.direct)
        sinks = {node for op in in_torch if op.place.site and (node := edit.code.node_at(op.place.site))}
        self._translator = Translator(edit, self.plan, sinks)

    def finish(self, is_open: Callable[[Op], bool] = lambda op: False, graph_is_kept: bool = False) -> None:
        """`is_open` accepts the operations that the caller's own edits let a gradient through."""
        if self._backward:
            values = [key for op in self.starts for key in op.inputs]
            need(graph_is_kept or can_go_through(self._edit, values, self._backward))
            obstacles = {op.place.site: op for cut in self._cuts for op in self._obstacles(cut, is_open)}
            for op in (each for each in obstacles.values() if not self._is_a_deep_copy(each)):
                self.mend(op)
        for op in self._way:
            if op.leaf is not None and op.requires_grad and not op.writes and op.name not in ("alias", "input"):
                self._drop_flag(op)
        self._keep_logs_working()
        self.plan.carry_out()

    def mend(self, op: Op) -> None:
        """Take out one operation that keeps the numbers and drops their history."""
        edit = self._edit
        if op.name == "rewrap" and op.place.via != "deepcopy":
            self._unwrap_leaf(op)
            return
        node = edit.expression(op.place.site)
        if op.place.via.endswith("state_dict"):
            self.plan.add(node, partial(edit.set_argument, edit.call(node, "state_dict"), "keep_vars", "True"))
        elif op.value_kind in ("number", "array"):
            self._translator.keep(op)
        elif op.name == "detach_":
            need(not isinstance(edit.code.parent(node), ast.Expr))
            self.plan.add(node, partial(edit.rename, edit.call(node, "detach_"), "detach"))
        elif op.name == "__deepcopy__" or op.place.via == "deepcopy":
            copied = edit.operand(edit.call(node, "deepcopy"))
            need(
                any(
                    self._facts.names.leaf(each.leaf).endswith(text(copied).rpartition(".")[2])
                    for each in self._flow.operands(op)
                    if each.leaf
                )
            )
            self.plan.add(node, lambda: edit.replace(node, f"{edit.atom(copied)}.clone()"))
        elif op.name in ("tensor", "as_tensor", "new_tensor"):
            shapes = [each.shape for each in self._flow.operands(op)]
            if node not in self.plan:
                self._translator.construct(edit.call(node), "array" if shapes == [op.shape] else "list", op)
        else:
            need(op.name in ("detach", "data") and getattr(node, "attr", called_name(node)) == op.name)
            need(isinstance(getattr(node, "ctx", ast.Load()), ast.Load))
            holder = edit.code.parent(node)
            if isinstance(holder, ast.Call) and called_name(holder) == "append":  # the list would keep every graph
                need(order.is_emptied(edit, text(edit.operand(holder))))
            is_overwritten = any(each.writes and each.storage == op.storage for each in self._later)
            self.plan.add(node, partial(edit.unwrap, node))
            if is_overwritten:
                need(not any(each.through_data and each.writes for each in self._later))
                self.plan.then(node, partial(edit.append, node, ".clone()"))

    def _is_a_deep_copy(self, op: Op) -> bool:
        """The new leaf that `deepcopy` makes is met only at its first use, and goes away with the copy."""
        sources = self._flow.upstream([op.id], lambda each: each.storage == op.storage)
        return any(each in self.starts and "deepcopy" in each.place.via + each.name for each in sources)

    def _obstacles(self, cut: Cut, is_open: Callable[[Op], bool]) -> tuple[Op, ...]:
        """The further cuts on the way from this one to the loss that has the fewest."""
        ways: dict[int, tuple[Op, ...]] = dict.fromkeys(cut.ops, ())
        for op in self._way:
            before = [ways[key] for key in self._flow.inputs[op.id] if key in ways]
            if before and op.id not in ways and (is_open(op) or not _is_impassable(op)):
                is_cut = op.value_kind in ("number", "array") or is_a(op.name, "cut")
                ways[op.id] = min(before, key=len) + (op,) * (is_cut and not is_open(op))
        assert self._backward is not None
        return min(need([ways[key] for key in self._backward.roots if key in ways]), key=len)

    def _unwrap_leaf(self, op: Op) -> None:
        edit = self._edit
        call = edit.call(self._facts.cuts.wrapping_site(op), *_WRAPPERS)
        source = need(self._flow.operands(op))[0]
        need(
            self._facts.routes.between(source.place.stack, (edit.code.site(call),), same_run=True) is not None
            or source.leaf
        )
        need(getattr(edit.code.scope(call), "name", "") != "__init__")
        holder = edit.code.parent(call)
        for target in holder.targets if isinstance(holder, ast.Assign) else ():
            if isinstance(target, ast.Attribute):  # a module refuses a plain tensor under the name of a parameter
                need(text(target.value) == "self" and len(self._facts.routes.stores_to(text(target))) == 1)
        self.plan.add(call, lambda: edit.replace(call, edit.text(need(call.args)[0])))
        # In `Variable(x.data)`, the run shows only that the new leaf has the memory of `x`.
        inner = need(call.args)[0]
        while getattr(inner, "attr", "") == "data" or called_name(inner) in ("detach", "clone"):
            if called_name(inner) != "clone":
                self.plan.add(inner, partial(edit.unwrap, inner))
            inner = edit.operand(inner)

    def _drop_flag(self, op: Op) -> None:
        edit, facts = self._edit, self._facts
        need(op.leaf not in facts.timeline.held)
        if self._is_a_deep_copy(op):
            return
        site = facts.cuts.wrapping_site(op) if op.name == "rewrap" else op.place.site
        node, statement = edit.node(site), edit.statement(site)
        is_flag = op.name == "requires_grad_"
        is_alone = is_flag and (not isinstance(node, ast.Call) or isinstance(edit.code.parent(node), ast.Expr))
        if any(source.leaf == op.leaf for _, source in facts.timeline.reads):
            name = edit.operand(node) if is_alone else edit.assignment(node).targets[0]
            line = f"{edit.text(name)}.retain_grad()"
            line = f"if {edit.text(name)}.requires_grad:\n    {line}" if op.place.module is not None else line
            self.plan.add(statement, partial(edit.insert_after, statement, line))
        if is_alone:
            self.plan.then(statement, partial(edit.delete, statement))
        elif is_flag:
            self.plan.add(node, partial(edit.unwrap, edit.call(node, "requires_grad_")))

    def _keep_logs_working(self) -> None:
        """What goes to NumPy on the side could do so only because it had no graph."""
        edit, starts = self._edit, [op.id for op in self.starts if op.value_kind == "float"]
        attached = self._flow.downstream(starts, lambda op: op.value_kind == "float" and not _has_no_graph(op))
        for op in attached:
            if op.id not in self._behind and (op.value_kind == "array" or op.name == "__deepcopy__"):
                array = edit.operand(edit.call(op.place.site, "numpy"))
                self.plan.add(array, partial(edit.append, array, ".detach()"))


def _has_no_graph(op: Op) -> bool:
    return bool(op.switch) or is_a(op.name, "cut")


def _is_impassable(op: Op) -> bool:
    return (
        op.value_kind in ("int", "bool")
        or is_a(op.name, "step function", "draw")
        or op.name in ("grad", "gradient", "set_data")
        or (op.switch is not None and not op.in_custom_function)
        or (op.writes and (op.leaf is not None or op.through_data) and op.name != "requires_grad_")
    )


def can_go_through(edit: Editor, values: Iterable[int], backward: BackwardPass) -> bool:
    """Whether the graph of these values is new in each round, unused by other passes, and not stale."""
    facts = edit.facts
    around = edit.frames.loops(backward.place.stack)
    loops = around[:1]
    others = [each for each in facts.trace.passes if each is not backward and not each.failed]
    others = [each for each in others if not (each.retains if each.id < backward.id else backward.retains)]
    nearby = (each for each in others if abs(each.iteration - backward.iteration) <= 1)
    spent = {seq for each in nearby for seq in each.graph.seqs}
    for op in facts.flow.in_graph(values):
        if op.requires_grad and not is_a(op.name, "view"):
            is_older = op.name == "input" and op.seqs[0] < facts.trace.first_seq
            is_outside = any(is_older or not edit.frames.node_in(op.place.stack, loop) for loop in loops)
            # One graph is collected for each round of that loop, as for the steps of an episode.
            is_outside &= is_older or set(edit.frames.loops(op.place.stack)) <= set(around)
            if is_outside or not spent.isdisjoint(range(*op.seqs)) or _is_stale(facts, op, backward):
                return False
    return True


def _is_stale(facts: Facts, op: Op, backward: BackwardPass) -> bool:
    weights = {each.leaf for each in facts.flow.operands(op)}
    return any(op.id < each.id < backward.id and weights & each.held for each in facts.timeline.updates)


def fellows(facts: Facts, found: BlockedGradient) -> list[Cut]:
    """The cut, and the others of its kind that must go with it. One that makes a target is meant to be there."""
    cut, roots = found.cut, found.backward.roots if found.backward else ()
    every = [*found.others, *facts.cuts.between(roots, facts.flow.mask(found.leaves))]
    others = {each.site: each for each in every if each.kind == cut.kind and each.site != cut.site}
    chosen = [cut]
    for other in (each for each in others.values() if each.carries_values and not _is_meant(facts, each)):
        is_beside = bool(other.site and cut.site and other.site[:2] == cut.site[:2])
        has_learners = bool(other.mask & ~cut.mask & facts.flow.mask(facts.timeline.held))
        if is_beside or has_learners or other.op.name not in ("detach", "data"):
            chosen.append(other)
        else:
            need(found.effect != "fatal" or 0 in facts.cuts.places_in_a_loss(cut))  # else either may be the target
    return chosen


def _is_meant(facts: Facts, cut: Cut) -> bool:
    """It makes the target of a loss, is part of `x + (hard(x) - x).detach()`, or belongs to a layer's making."""
    flow = facts.flow
    if cut.op.name == "rewrap" and cut.op.place.via:
        return True
    if not cut.op.place.direct and cut.op.name in ("detach", "data"):
        return True
    detached = (op for op in (cut.op, *flow.within_two(cut.op.id)) if op.name == "detach")
    is_straight_through = any(each.name == "sub" for op in detached for each in flow.operands(op))
    return is_straight_through or facts.cuts.places_in_a_loss(cut) == {1}


def forced_flag(edit: Editor, op: Op) -> None:
    """Take out a `requires_grad` that was set on the loss to end the error."""
    node = edit.node(op.place.site)
    if isinstance(node, ast.Attribute) or isinstance(edit.code.parent(edit.expression(node)), ast.Expr):
        need(op.name == "requires_grad_")
        edit.delete(node)
    else:
        call = of_type(node, ast.Call)
        edit.replace(call, edit.text(edit.operand(call) if op.name == "requires_grad_" else need(call.args)[0]))
