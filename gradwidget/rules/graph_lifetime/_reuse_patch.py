"""For `graph-reused`: whether what is shared should learn decides between computing it again and detaching it."""

import ast
from collections.abc import Collection
from functools import partial

from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.analysis.source.code import called_name, text
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep
from gradwidget.patching import order
from gradwidget.patching.plan import Plan
from gradwidget.patching.recompute import drop_retain_graph, repeat_before, statements_of
from gradwidget.rules._base import Editor, Facts, Repair, need, of_type
from gradwidget.rules.graph_lifetime._saved_tensor_patch import forward_again


class Sharing:
    """The part of the failed pass's graph that an earlier pass went through too."""

    def __init__(self, facts: Facts, found: SecondBackward) -> None:
        flow, earlier = facts.flow, found.earlier
        self._facts, self.backward, self.earlier = facts, found.backward, earlier
        self.name = f"`{found.name}`" if found.name else "it"
        graph = flow.in_graph(found.backward.roots)
        seqs = set(earlier.graph.seqs) if earlier else set()
        self.old = [op for op in graph if not seqs.isdisjoint(range(op.seqs[0], max(op.seqs[1], op.seqs[0] + 1)))]
        self.old = [op for op in self.old if op.seqs[1] > op.seqs[0] or op.name in ("input", "apply")]
        self.old = flow.in_graph(op.id for op in self.old if op.requires_grad)
        keys = {op.id for op in self.old}
        self.fresh = [op for op in graph if op.id not in keys]
        handed = {key for op in self.fresh for key in flow.inputs[op.id]} | set(found.backward.roots)
        self.shared = [op for op in self.old if op.id in handed]
        self.leaves = {key for op in self.shared for key in flow.leaves(flow.live[op.id])}
        self.fresh_leaves = {each.leaf for op in self.fresh for each in flow.operands(op) if each.requires_grad}

    def should_learn(self, op: Op) -> bool:
        """Not if no optimizer wants its gradient, nor if it is an earlier answer of a model that runs again."""
        facts = self._facts
        leaves = set(facts.flow.leaves(facts.flow.live[op.id]))
        if facts.timeline.held and leaves.isdisjoint(facts.timeline.held):
            return False
        from_a_model = any(each.place.module is not None for each in facts.flow.in_graph([op.id]))
        return not (from_a_model and leaves <= self.fresh_leaves and op.shape)

    def update_between(self) -> OptimizerStep | None:
        start = self.earlier.id if self.earlier else self.backward.id
        return next((each for each in self._facts.timeline.updates if start < each.id < self.backward.id), None)


def in_a_loop(facts: Facts, found: SecondBackward) -> tuple[str, Repair]:
    sharing = Sharing(facts, found)
    learns, group = set(map(sharing.should_learn, sharing.shared)), facts.names.group(sharing.leaves)
    fix = "Compute it again in each step if what it comes from should learn. If not, detach it."
    sharing.name += ", and likewise all else that the steps share," * (
        len({op.place.site for op in sharing.shared}) > 1
    )
    if learns == {True}:
        fix = f"Compute {sharing.name} again in each step, so that it follows {group} as training goes on."
    elif learns == {False}:
        why = (
            "the loop computes new values from those weights"
            if sharing.leaves & facts.timeline.held
            else "no optimizer holds that"
        )
        fix = f"Detach {sharing.name} where it is made, or make it under `torch.no_grad()`. It comes from {group}, and "
        fix += f"{why}, so this serves as plain data."
    return fix + " Then drop `retain_graph=True`." * found.backward.retains, partial(_out_of_the_loop, sharing)


def _out_of_the_loop(sharing: Sharing, edit: Editor) -> None:
    learning = [op for op in need(sharing.shared) if sharing.should_learn(op)]
    plan = Plan(edit)
    for op in (each for each in sharing.shared if each not in learning):
        for value in _where_it_is_kept(edit, op, sharing):
            plan.add(value, partial(edit.append, value, ".detach()"))
    plan.carry_out()
    if learning:
        _into_the_loop(edit, sharing, learning)
    drop_retain_graph(edit, sharing.backward)


def _where_it_is_kept(edit: Editor, op: Op, sharing: Sharing) -> list[ast.expr]:
    """The expression whose tensor outlives the code that makes it. A buffer has one for each line that fills it."""
    flow = edit.facts.flow
    views = flow.upstream([op.id], lambda each: each.storage == op.storage and each.requires_grad)
    writes = [each for each in views if each.name == "__setitem__"]
    if writes:
        return [_written(edit, each) for each in writes]
    while op.name == "alias" or (is_a(op.name, "view") and edit.frames.loops(op.place.stack)):
        op = need([each for each in flow.operands(op) if each.requires_grad and each.leaf is None])[-1]
    need(op.name != "input")
    stack = edit.facts.routes.lifted(op.place.stack)
    stack = op.place.stack if any(isinstance(each, ast.Tuple) for each in _results(edit, op)) else stack
    node = edit.expression(stack[0])
    holder = edit.code.parent(node)
    is_unpacked = isinstance(holder, ast.Assign) and isinstance(holder.targets[0], (ast.Tuple, ast.List))
    need(not op.writes and not is_unpacked and not is_a(op.name, "recurrent"))
    need(not any(edit.frames.node_in(each.place.stack, node) for each in sharing.fresh))
    return [node]


def _written(edit: Editor, write: Op) -> ast.expr:
    assignment = edit.assignment(write.place.site)
    target, value = assignment.targets[0], assignment.value
    if isinstance(target, ast.Tuple):
        return of_type(value, ast.Tuple).elts[target.elts.index(edit.expression(write.place.site))]
    return value


def _results(edit: Editor, op: Op) -> list[ast.expr | None]:
    scopes = (edit.code.scope(edit.node(site)) for site in op.place.stack[:-1])
    return [each.value for scope in scopes for each in ast.walk(scope) if isinstance(each, ast.Return)]


def _into_the_loop(edit: Editor, sharing: Sharing, values: list[Op]) -> None:
    flow, frames, code = edit.facts.flow, edit.frames, edit.code
    ops, keys = flow.in_graph(op.id for op in values), {op.id for op in values}
    need(not any(op.name == "input" for op in ops))
    users = [op for op in sharing.fresh if not keys.isdisjoint(flow.inputs[op.id])]
    first = users[0].place if users else sharing.backward.place
    loop = of_type(need(frames.loops(sharing.backward.place.stack))[0], ast.stmt)
    blocks = [code.block(statement) for _, statement in frames.statements(ops[-1].place.stack)]
    blocks = [block for block in blocks if all(frames.statement_in(op.place.stack, block) for op in ops)]
    beside = [block for block in blocks if code.scope(block[0]) is code.scope(loop) or _are_cells(edit, block[0], loop)]
    if beside and sharing.backward.place.stack[1:] and _is_a_closure(edit, sharing.backward, beside[0]):
        closure = of_type(code.scope(edit.node(sharing.backward.place.site)), ast.FunctionDef)
        statements = statements_of(edit, ops, beside[0])
        passed = [each for each in order.between(edit, statements[-1], closure) if each not in statements]
        repeat_before(edit, statements, need(frames.statement_in(first.stack, closure.body)), passed)
        return
    if beside and not any(
        edit.loops(beside[0][0]) and each not in frames.loops(first.stack) for each in edit.loops(beside[0][0])
    ):
        statements = statements_of(edit, ops, beside[0])
        if not any(_builds_an_object(edit, each) for each in statements):
            anchor = need(frames.statement_in(first.stack, getattr(loop, "body", [])))
            passed = [each for each in beside[0] if each is not loop and loop not in ast.walk(each)]
            passed = [each for each in passed if order.precedes(statements[0], each)]
            passed = [each for each in passed if code.root(each) is not code.root(loop) or order.precedes(each, loop)]
            need(order.binds(loop).isdisjoint(order.reads(*statements) | order.binds(*statements)))
            repeat_before(edit, statements, anchor, [*passed, *code.block(anchor)[: code.block(anchor).index(anchor)]])
            return
    _into_the_method(edit, statements_of(edit, ops, need(blocks)[0]), [op.place for op in users])


def _is_a_closure(edit: Editor, backward: BackwardPass, block: list[ast.stmt]) -> bool:
    """Whether backward runs in a function of this block, which an optimizer calls again and again."""
    return (
        edit.code.scope(edit.node(backward.place.site)) in block
        and called_name(edit.node(backward.place.stack[1])) == "step"
    )


def _are_cells(edit: Editor, *nodes: ast.AST) -> bool:
    return all(edit.code.is_cell(node) and isinstance(edit.code.scope(node), ast.Module) for node in nodes)


def _builds_an_object(edit: Editor, statement: ast.stmt) -> bool:
    inside = (op for op in edit.facts.timeline.ops if edit.frames.node_in(op.place.stack, statement))
    return any(site.function.endswith("__init__") for op in inside for site in op.place.stack)


def _into_the_method(edit: Editor, statements: list[ast.stmt], users: Collection[object]) -> None:
    """From `__init__` to the one other method that reads the attributes."""
    home = of_type(edit.code.scope(statements[0]), ast.FunctionDef)
    owner = of_type(edit.code.parent(home), ast.ClassDef)
    made = order.binds(*statements)
    local = {each.arg for each in home.args.args} - {"self"} | {name for name in order.binds(home) if "." not in name}
    need(users and (order.reads(*statements) - made).isdisjoint(local))
    methods = (each for each in owner.body if isinstance(each, ast.FunctionDef) and each is not home)
    readers = [each for each in methods if any(name.startswith("self.") for name in made & order.reads(each))]
    need(len(readers) == 1 and made.isdisjoint(order.binds(readers[0]) | {each.arg for each in readers[0].args.args}))
    anchor = next(each for each in readers[0].body if not made.isdisjoint(order.reads(each)))
    repeat_before(
        edit, statements, anchor, [each for each in edit.block(statements[0]) if order.precedes(statements[0], each)]
    )


def by_two_losses(facts: Facts, found: SecondBackward) -> tuple[str, Repair | None]:
    sharing, earlier = Sharing(facts, found), found.earlier
    assert earlier is not None
    update, name = sharing.update_between(), found.name
    copy = f"`{name}.detach()`" if name.isidentifier() else "a detached copy"
    if update is None:
        fix = "Add the losses and call backward once, or pass `retain_graph=True` to the first call: no weight changes "
        fix += f"between the two. If the first loss should not train what made this tensor, give it {copy}."
        return fix, partial(_retain, earlier)
    group = facts.names.group(sharing.leaves)
    if sharing.leaves.isdisjoint(update.held):
        fix = f"Give the first loss {copy}: the step after it does not update {group}. Leave the second loss as it is."
        return fix, partial(_detach_for, sharing, earlier, name, True)
    others = (sharing.fresh_leaves - update.held) & facts.timeline.held
    if others and sharing.leaves <= update.held:
        fix = f"Give the second loss {copy}, if it is meant to train only {facts.names.group(filter(None, others))}. "
        fix += f"If it should train {group} too, compute it again after the step."
        return fix, partial(_detach_for, sharing, found.backward, name, False)
    fix = f"Compute {sharing.name} again after the step, which has changed the weights that it came from."
    return fix, partial(_after_the_step, sharing, update)


def _retain(earlier: BackwardPass, edit: Editor) -> None:
    need(not earlier.retains)
    call = edit.call(earlier.place.site, "backward", "grad")
    need(earlier.place.via in ("Tensor.backward", "backward", "grad"))
    edit.set_argument(call, "retain_graph", "True", {"Tensor.backward": 1, "backward": 2, "grad": 3}[earlier.place.via])


def _detach_for(sharing: Sharing, backward: BackwardPass, name: str, is_first: bool, edit: Editor) -> None:
    """In the statements that compute this pass's loss from the shared tensor, and in no others."""
    facts, flow = edit.facts, edit.facts.flow
    need(len(sharing.shared) == 1 and name)
    between = [each for each in facts.trace.zero_grads if need(sharing.earlier).id < each.id < sharing.backward.id]
    if is_first:  # their optimizer throws away what the first loss gives them, so nothing is lost
        need(sharing.leaves.isdisjoint(facts.timeline.held) or any(each.leaves & sharing.leaves for each in between))
    else:
        start = sharing.shared[0].id
        cleared = [each for each in facts.trace.zero_grads if start < each.id < backward.id]
        need(between and all(each.leaves.isdisjoint(sharing.leaves) for each in between) and cleared)
    old, shared = {op.id for op in sharing.old}, sharing.shared[0]
    users = [op for op in flow.in_graph(backward.roots) if op.id not in old and shared.id in flow.inputs[op.id]]
    others = [
        op for op in flow.in_graph((sharing.backward if is_first else need(sharing.earlier)).roots) if op.id not in old
    ]
    need(
        not is_first
        or not old.intersection(
            key for op in flow.in_graph(backward.roots) if op.id not in old for key in flow.inputs[op.id]
        )
        - {shared.id}
    )
    for user in need(users):
        _, statement = order.side_by_side(edit, shared.place.stack, user.place.stack)
        need(not any(edit.frames.node_in(op.place.stack, statement) for op in others))
        for use in need(order.uses_of(name, statement)):
            if getattr(edit.code.parent(use), "attr", "") not in ("detach", "shape", "size", "data"):
                edit.replace(use, f"{text(use)}.detach()")


def _after_the_step(sharing: Sharing, update: OptimizerStep, edit: Editor) -> None:
    step, _ = order.side_by_side(edit, update.place.stack, sharing.backward.place.stack)
    forward_again(edit, sharing.backward, [*sharing.old, *(op for op in sharing.fresh if op.id < update.id)], step)
