"""For `graph-reused`: every step goes through one tensor, which is either to be computed again or to be detached."""

import ast
import itertools
from functools import partial

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.graph.second_backward import SecondBackward
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes import order
from gradwidget.fixes.builders.sharing import Sharing
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.engine import Repair
from gradwidget.fixes.plan import Plan
from gradwidget.fixes.recompute import drop_retain_graph, repeat_before, statements_of
from gradwidget.source.calls import called_name


def remedy(facts: Facts, found: SecondBackward) -> tuple[str, Repair]:
    sharing = Sharing(facts, found)
    learns, group = {_should_learn(facts, sharing, op) for op in sharing.shared}, facts.names.group(sharing.leaves)
    are_several = len({op.place.site for op in sharing.shared}) > 1
    name = sharing.name + ", and likewise all else that the steps share," * are_several
    fix = "Compute it again in each step if what it comes from should learn. If not, detach it."
    if learns == {True}:
        fix = f"Compute {name} again in each step, so that it follows {group} as training goes on."
    elif learns == {False}:
        is_held = not sharing.leaves.isdisjoint(facts.timeline.held)
        why = "the loop computes new values from those weights" if is_held else "no optimizer holds that"
        fix = f"Detach {name} where it is made, or make it under `torch.no_grad()`. It comes from {group}, and {why}, "
        fix += "so this serves as plain data."
    return fix + " Then drop `retain_graph=True`." * found.backward.retains, partial(_repair, sharing)


def _should_learn(facts: Facts, sharing: Sharing, op: Op) -> bool:
    """Not if no optimizer wants its gradient, nor if it is an earlier answer of a model that runs again."""
    leaves = set(facts.flow.leaves(facts.flow.live[op.id]))
    if facts.timeline.held and leaves.isdisjoint(facts.timeline.held):
        return False
    from_a_model = any(each.place.module is not None for each in facts.flow.in_graph([op.id]))
    return not (from_a_model and leaves <= sharing.fresh_leaves and op.shape)


def _repair(sharing: Sharing, edit: Editor) -> None:
    learning = [op for op in need(sharing.shared) if _should_learn(edit.facts, sharing, op)]
    plan = Plan(edit)
    for op in (each for each in sharing.shared if each not in learning):
        for value in _where_it_is_kept(edit, op, sharing):
            plan.add(value, partial(edit.append, value, ".detach()"))
    plan.carry_out()
    if learning:
        _compute_each_time(edit, sharing, learning)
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


def _compute_each_time(edit: Editor, sharing: Sharing, values: list[Op]) -> None:
    flow, frames, stack = edit.facts.flow, edit.frames, sharing.backward.place.stack
    ops, keys = flow.in_graph(op.id for op in values), {op.id for op in values}
    need(not any(op.name == "input" for op in ops))
    use = next((op.place.stack for op in sharing.fresh if not keys.isdisjoint(flow.inputs[op.id])), stack)
    blocks = (edit.block(statement) for _, statement in frames.statements(ops[-1].place.stack))
    blocks_of_all = need([block for block in blocks if all(frames.statement_in(op.place.stack, block) for op in ops)])
    need(getattr(edit.code.scope(blocks_of_all[0][0]), "name", "") != "__init__")
    caller = edit.code.scope(edit.node(stack[0]))
    is_a_closure = bool(stack[1:]) and called_name(edit.node(stack[1])) == "step"  # an optimizer calls it many times
    repeated = of_type(caller if is_a_closure else need(frames.loops(stack))[0], ast.stmt)
    block = need([each for each in blocks_of_all if _share_their_names(edit, each[0], repeated)])[0]
    statements = statements_of(edit, ops, block)
    need(set(edit.loops(block[0])) <= set(frames.loops(stack)))
    need(order.binds(repeated).isdisjoint(order.reads(*statements) | order.binds(*statements)))
    anchor = need(frames.statement_in(use, getattr(repeated, "body", [])))
    later = order.after(edit, statements[0])
    passed = [*itertools.takewhile(lambda each: repeated not in ast.walk(each), later)]
    passed += itertools.takewhile(lambda each: each is not anchor, edit.block(anchor))
    repeat_before(edit, statements, anchor, passed)


def _share_their_names(edit: Editor, *nodes: ast.AST) -> bool:
    scopes = set(map(edit.code.scope, nodes))
    return len(scopes) == 1 or all(isinstance(each, ast.Module) and edit.code.is_cell(each) for each in scopes)
