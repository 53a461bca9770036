"""For `step-order`: puts back a call that is missing, or moves one to its place."""

import ast
import math

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, ZeroGrad
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.reconnect import can_go_through
from gradwidget.fixes.updates import add_step, optimizer_at
from gradwidget.source.calls import called_name, last_name


def waiting_loss(facts: Facts, update: OptimizerStep) -> Op | None:
    """The one number that was computed from the optimizer's parameters for this step, and that all others go into."""
    flow, mask = facts.flow, facts.flow.mask(update.held)
    before = [each.id for each in facts.trace.optimizer_steps if each.id < update.id]
    before += [each.id for each in facts.trace.passes if each.id < update.id]
    earlier = [each.id for each in facts.trace.optimizer_steps if each.id < update.id and each.place == update.place]
    for start in (max(before, default=0), max(earlier, default=0)):
        ops = [op for op in facts.timeline.ops if start < op.id < update.id and op.leaf is None]
        numbers = [
            op for op in ops if flow.live[op.id] & mask and math.prod(op.shape) == 1 and not _is_a_log(facts, op)
        ]
        behind = {key for op in flow.in_graph(op.id for op in numbers) for key in flow.inputs[op.id]}
        used = {key for each in facts.trace.passes for key in each.roots}
        if ends := [op for op in numbers if op.id not in behind and op.id not in used]:
            return ends[0] if len(ends) == 1 else None
    return None


def _is_a_log(facts: Facts, op: Op) -> bool:
    """A running total, or a number that is worked out only to be shown."""
    name = facts.code.assigned(facts.routes.lifted(op.place.stack)[0]) if op.place.stack else ""
    users = [facts.flow.ops[key] for key in facts.flow.users.get(op.id, ())]
    return not name and all(each.value_kind == "number" for each in users)


def call_backward(update: OptimizerStep, edit: Editor) -> None:
    facts, step = edit.facts, edit.statement(update.place.site)
    named = (each for each in edit.block(step) if isinstance(each, ast.Expr) and last_name(each.value) == "backward")
    if uncalled := [each for each in named if order.precedes(each, step)]:
        edit.append(uncalled[-1].value, "()")
        return
    loss = need(waiting_loss(facts, update))
    made, step = order.side_by_side(edit, loss.place.stack, update.place.stack)
    own = edit.frames.loops(update.place.stack)
    is_a_sum = any(loop not in own for loop in edit.frames.loops(loss.place.stack))
    node = need(edit.frames.node_in(loss.place.stack[::-1], made))
    name = need(edit.code.assigned(edit.code.site(node)) or edit.code.assigned(loss.place.site))
    if "," in name:  # one of the results of a call, which keeps its name
        name = need(edit.code.assigned(loss.place.site))
        need(name in order.binds(made))
    need(name.replace(".", "").isidentifier() and edit.code.scope(node) is edit.code.scope(step))
    need(not update.place.is_through("GradScaler") and (not is_a_sum or name in order.reads(edit.statement(node))))
    need(not any("backward" in map(called_name, ast.walk(each)) for each in [made, *order.between(edit, made, step)]))
    need(can_go_through(edit, [loss.id], BackwardPass(update.id, update.place, update.iteration, update.seq)))
    anchor = made
    for each in order.between(edit, made, step):
        need(name not in order.binds(each))
        anchor = each if "zero_grad" in map(called_name, ast.walk(each)) else anchor
    losses = [op for op in facts.timeline.ops if op.place.stack == loss.place.stack and op.name == loss.name]
    steps = sum(each.place == update.place for each in facts.timeline.updates)
    # A step under an `if` belongs to a training phase, or comes only after several batches.
    if isinstance(step, ast.If) and sum(op.requires_grad for op in losses) <= steps + 1:
        inner = need(edit.frames.node_in(update.place.stack[::-1], step))
        need(edit.statement(inner) in step.body)
        edit.insert_before(inner, f"{name}.backward()")
    else:
        need(all(op.requires_grad for op in losses))
        edit.insert_after(anchor, f"{name}.backward()")


def step_below_backward(update: OptimizerStep, backward: BackwardPass, edit: Editor) -> None:
    step, last = order.side_by_side(edit, update.place.stack, backward.place.stack)
    need(order.precedes(step, last))
    for each in order.after(edit, last):
        calls = set(map(called_name, ast.walk(each)))
        if calls & {"zero_grad", "step"}:
            break
        last = each if any(name.startswith("clip_grad") for name in calls) else last
    order.move(edit, step, last, below=True)


def clear_before_backward(clear: ZeroGrad, backward: BackwardPass, update: OptimizerStep, edit: Editor) -> None:
    """Above the first backward whose gradients the step should get, and outside any loop over batches."""
    facts = edit.facts
    need(update.optimizer is not None and edit.call(clear.place.site, "zero_grad"))
    clearing = edit.statement(clear.place.site)
    wiping, step = order.side_by_side(edit, clear.place.stack, update.place.stack)
    if _is_anothers(edit, clear, backward, update):
        return
    own = [each for each in facts.timeline.completed if each.reached & update.held and each.id < update.id]
    start = max((each.id for each in facts.timeline.updates if each.id < backward.id), default=0)
    first = next(each for each in own if each.id > start)
    call = edit.frames.statement_in(first.place.stack, edit.block(step))
    if call is None:  # it steps after several batches, so that is the place to clear too
        need(wiping is clearing)
        edit.move_after(clearing, edit.block(step)[-1])
    elif isinstance(step, ast.If):
        need(wiping is clearing and edit.statement(update.place.site) in step.body)
        edit.move_after(clearing, step.body[-1])
    elif wiping is clearing:
        need(order.precedes(call, wiping) and not isinstance(call, ast.If))
        order.move(edit, clearing, call, below=False)
    elif wiping is call and edit.code.scope(clearing) is edit.code.scope(call):
        need(order.reads(clearing).isdisjoint(order.binds(call)))
        edit.move_before(clearing, call)
    else:  # a helper that runs between backward and the step clears on the side
        helper = of_type(edit.code.scope(clearing), ast.FunctionDef)
        need(wiping is not call and len(facts.routes.calls_of(helper.name)) == 1 and len(helper.body) > 1)
        edit.delete(clearing)
        edit.insert_before(call, f"{optimizer_at(edit, update.optimizer, first, call)}.zero_grad()")


def _is_anothers(edit: Editor, clear: ZeroGrad, backward: BackwardPass, update: OptimizerStep) -> bool:
    """It clears between the two backward calls of one step. If they are cleared before the first too, it can go."""
    facts = edit.facts
    start = max((each.id for each in facts.timeline.updates if each.id < backward.id), default=0)
    earlier = [each for each in facts.trace.zero_grads if start < each.id < backward.id and each.place != clear.place]
    for each in (each for each in earlier if each.leaves >= clear.leaves):
        beside = edit.frames.side_by_side(each.place.stack, clear.place.stack)
        runs_as_often = edit.frames.loops(each.place.stack) == edit.frames.loops(clear.place.stack)
        if beside and beside[0] is edit.statement(each.place.site) and runs_as_often:
            edit.delete(clear.place.site)
            return True
    return False


def step_it(optimizer: int, backward: BackwardPass, following: OptimizerStep | None, edit: Editor) -> None:
    """Where another optimizer steps twice in a round, its second step is the one that was meant for this one."""
    lines = [group[0] for group in edit.facts.turns.by_line if following and group[0].optimizer == following.optimizer]
    later = edit.facts.flow.pass_after(backward.id + 1)
    if following and len(lines) > 1 and (later is None or following.id < later.id):
        call = edit.call(following.place.site, "step")
        need(not following.place.is_through("GradScaler"))
        edit.replace(edit.operand(call), optimizer_at(edit, optimizer, backward, edit.statement(call)))
    else:
        add_step(optimizer, backward, edit)
