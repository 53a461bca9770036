"""Edits of a training step: its `zero_grad`, its `step`, and updates that are written by hand."""

import ast
import itertools

from gradwidget.data.trace import BackwardPass, OptimizerStep, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import At, Editor, need
from gradwidget.source.calls import called_name, is_of
from gradwidget.source.code import text

_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-"}
_BEFORE_THE_STEP = ("clip_grad_norm_", "clip_grad_value_", "clip_grad_norm", "unscale_", "backward")


def optimizer_at(edit: Editor, key: int | None, backward: BackwardPass, at: ast.stmt) -> str:
    """What an optimizer is called in a statement that is part of this backward call's frames."""
    trace = edit.facts.trace
    own = [each.place for each in trace.optimizer_steps if each.optimizer == key]
    own += [each.place for each in trace.zero_grads if each.optimizer == key]
    for place in dict.fromkeys(own):
        call = edit.code.node_at(place.site) if place.site else None
        is_own_call = isinstance(call, ast.Call) and called_name(call) in ("step", "zero_grad")
        if call and is_own_call and edit.code.scope(call) is edit.code.scope(at) and not place.is_through("GradScaler"):
            name = edit.operand(call)
            loops = (each for each in edit.loops(call) if isinstance(each, ast.For) and each not in edit.loops(at))
            if order.reads(name).isdisjoint(order.binds(*(each.target for each in loops))):
                return edit.text(name)
    return edit.name(need(trace.optimizers[need(key)].name), backward.place.stack, at)


def passes_of(edit: Editor, update: OptimizerStep, leaves: set[int]) -> list[BackwardPass]:
    """Those that are meant for this update: the run of passes before it, with no other update among them."""
    timeline = edit.facts.timeline
    last = need([each for each in timeline.completed if each.id < update.id and each.reached & leaves])[-1]
    start = max((each.id for each in timeline.updates if each.id < last.id), default=0)
    return [each for each in timeline.completed if start < each.id <= last.id and each.reached & leaves]


def place_for_clearing(edit: Editor, update: OptimizerStep, passes: list[BackwardPass]) -> tuple[ast.stmt, bool]:
    """A statement, and whether gradients must be cleared below it and not above, to start each update afresh."""
    first = passes[0]
    if len({each.place.stack for each in passes}) == len(passes) and not _accumulates_elsewhere(edit, update, first):
        return edit.statement(first.place.site), False
    backward, step = need(edit.frames.side_by_side(first.place.stack, update.place.stack))
    if step is not backward and not isinstance(step, (ast.If, ast.For, ast.While)) and order.precedes(backward, step):
        own = edit.frames.loops(update.place.stack)
        if any(loop not in own for loop in edit.frames.loops(first.place.stack)):
            return backward, False
    return edit.statement(update.place.site), True


def _accumulates_elsewhere(edit: Editor, update: OptimizerStep, backward: BackwardPass) -> bool:
    """A step that waits for several batches may have met only one this time."""
    timeline = edit.facts.timeline
    steps = [each.id for each in timeline.updates if each.place == update.place]
    own = [each.id for each in timeline.completed if each.place == backward.place and each.traced]
    return any(sum(start < at < end for at in own) > 1 for start, end in itertools.pairwise(steps[:8]))


def add_step(optimizer: int, backward: BackwardPass, edit: Editor) -> None:
    """Make an optimizer step after this backward call, where the source names it without a call, or not at all."""
    facts = edit.facts
    clears = [each for each in facts.trace.zero_grads if each.leaves & facts.trace.optimizers[optimizer].held]
    beside = edit.frames.side_by_side(backward.place.stack, clears[-1].place.stack) if clears else []
    statement = beside[0] if beside and beside[0] is not beside[1] else edit.statement(backward.place.site)
    name = optimizer_at(edit, optimizer, backward, statement)
    mentions = order.uses_of(f"{name}.step", edit.code.scope(statement))
    if uncalled := [each for each in mentions if isinstance(edit.code.parent(each), ast.Expr)]:
        edit.append(uncalled[0], "()")
        return
    later = order.after(edit, statement)
    for index, each in enumerate(later):
        leaving = (isinstance(one, ast.If) and isinstance(one.body[-1], ast.Return) for one in later[:index])
        if index and text(each) == f"{name}.step()" and all(leaving):  # a `return` comes first
            edit.move_after(each, statement)
            return
    need(not mentions and backward.scale is None)  # else a branch skips it, for a reason that the run does not show
    for each in order.after(edit, statement):
        calls = {called_name(node) for node in ast.walk(each)}
        if calls & {"zero_grad", "step"} or _is_anothers_backward(edit, each, optimizer):
            break
        statement = each if calls.intersection(_BEFORE_THE_STEP) else statement
    clearing = next((each for each in order.after(edit, statement) if beside and each is beside[1]), None)
    if isinstance(clearing, ast.If):  # gradients are added up over several batches
        edit.insert_before(clears[-1].place.site, f"{name}.step()")
    else:
        edit.insert_after(statement, f"{name}.step()")


def _is_anothers_backward(edit: Editor, statement: ast.stmt, optimizer: int) -> bool:
    timeline = edit.facts.timeline
    passes = (group[0] for group in timeline.by_line if edit.frames.node_in(group[0].place.stack, statement))
    updates = filter(None, map(timeline.update_after, passes))
    return any(each.optimizer != optimizer and edit.facts.flow.pass_before(each.id) for each in updates)


def update_in_place(site: Site | None, edit: Editor) -> None:
    """`w = w - lr * w.grad` and the lines like it in its block, so that each keeps its tensor."""
    statement = edit.assignment(site)
    updates = [each for each in edit.block(statement) if is_rebinding_update(each)]
    need(statement in updates)
    loop = [edit.code.scope(statement), *edit.loops(statement)][-1]
    mentioned = {text(each) for each in ast.walk(loop) if isinstance(each, ast.Attribute)}
    is_cleared = any(each.endswith((".zero_grad", ".zero_")) for each in mentioned)
    is_cleared |= any(each.endswith(".grad") for each in order.binds(loop))
    clearing = []
    for each in updates:
        assert isinstance(each, ast.Assign) and isinstance(each.value, ast.BinOp)
        name = edit.text(each.targets[0])
        edit.replace(each, f"{name} {_SIGNS[type(each.value.op)]}= {edit.text(each.value.right)}")
        clearing += [f"{name}.grad = None"] * (not is_cleared)
    block = edit.block(statement)
    if not is_under_no_grad(edit, statement):
        edit.enclose(block[block.index(updates[0]) : block.index(updates[-1]) + 1], no_grad(edit, statement))
    if clearing:
        edit.insert_after(updates[-1], "\n".join(clearing))


def is_rebinding_update(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[target], value=ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right)):
            return text(target) == text(left) and f"{text(target)}.grad" in order.reads(right)
    return False


def no_grad(edit: Editor, at: At) -> str:
    return f"with {edit.spelled('torch.no_grad', at)}():"


def is_under_no_grad(edit: Editor, statement: ast.stmt) -> bool:
    for each in edit.code.ancestors(statement):
        heads = [item.context_expr for item in getattr(each, "items", ())] + getattr(each, "decorator_list", [])
        if any(is_of(head, "torch.no_grad", "torch.inference_mode") for head in heads):
            return True
    return False
