"""For `grad-mode-off`: turns recording on for the forward pass, and leaves it off for what needs that."""

import ast

from gradwidget.analysis.graph.cuts import BlockedGradient
from gradwidget.data.trace import GradModeChange, Op, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.reconnect import Reconnection
from gradwidget.fixes.updates import no_grad
from gradwidget.source.calls import called_name, is_of, last_name, mentions
from gradwidget.source.code import GRAD_MODES


def repair(found: BlockedGradient, edit: Editor) -> None:
    switch = need(found.cut.switch)
    if switch.kind == "function":
        edit.set_argument(edit.call(switch.place.site, "checkpoint"), "use_reentrant", "False")
        return
    flow, site = edit.facts.flow, found.cut.site
    learners = flow.mask(set(found.leaves) & edit.facts.timeline.held or found.leaves)
    under = [op for op in edit.facts.timeline.ops if op.switch and op.switch[:3] == switch[:3]]
    wanted = [op for op in under if flow.depends(op.id) & learners and not _needs_it_off(op)]
    statement = edit.statement(site)
    if switch.decorated:
        _decorator(edit, found, under)
    elif switch.kind == "set_grad_enabled" and isinstance(statement, ast.Expr):
        _lasting_switch(edit, found, switch, statement)
    elif switch.kind == "set_grad_enabled" and not isinstance(flag := _flag(edit, statement), ast.Constant):
        need(last_name(flag) == "training")
        _train_again(edit, found)
    else:
        _block(edit, found, of_type(statement, ast.With), wanted, under)
    if found.backward and found.backward.roots and found.cut.ops:
        Reconnection(edit, found, [found.cut]).finish(lambda op: bool(op.switch and op.switch[:3] == switch[:3]))


def _needs_it_off(op: Op) -> bool:
    return op.writes and (op.leaf is not None or op.through_data)


def _decorator(edit: Editor, found: BlockedGradient, under: list[Op]) -> None:
    decorator = edit.expression(found.cut.site)
    need(is_of(decorator, *GRAD_MODES))
    function = of_type(edit.code.parent(decorator), ast.FunctionDef)
    backward = edit.frames.node_in(need(found.backward).place.stack, function)
    forward = edit.frames.node_in(found.cut.op.place.stack, function)
    if backward and forward and edit.statement(backward) is edit.statement(forward):  # as an optimizer calls a closure
        edit.enclose([edit.statement(backward)], f"with {edit.spelled('torch.enable_grad', decorator)}():")
        return
    need(not any(map(_needs_it_off, under)))
    need(not backward or not any(isinstance(each, ast.AugAssign) for each in ast.walk(function)))
    edit.remove_decorator(decorator)


def _lasting_switch(edit: Editor, found: BlockedGradient, switch: GradModeChange, statement: ast.Expr) -> None:
    rest, stack = order.after(edit, statement), need(found.backward).place.stack
    forward = edit.frames.statement_in(need(found.cut.op.place.stack or stack), rest)
    if forward is not None and forward is rest[0]:
        edit.delete(statement)
    elif forward is not None:
        edit.insert_before(forward, f"{edit.spelled('torch.set_grad_enabled', statement)}(True)")
    else:
        # The lines after it in its block are those that it was meant for.
        need(not edit.frames.statement_in(stack, edit.block(statement)) or len(switch.place.stack) == 1)
        edit.enclose(need(rest), no_grad(edit, statement))
        edit.delete(statement)


def _train_again(edit: Editor, found: BlockedGradient) -> None:
    place = found.cut.op.place
    forward, _ = order.side_by_side(edit, place.stack, need(found.backward).place.stack)
    model = edit.name(edit.facts.names.module(need(place.calls)[-1][0]), place.stack, forward)
    edit.insert_before(forward, f"{model}.train()")


def _block(edit: Editor, found: BlockedGradient, block: ast.With, wanted: list[Op], under: list[Op]) -> None:
    flow, frames, body = edit.facts.flow, edit.frames, block.body
    roots = found.backward.roots if found.backward else ()
    behind = {op.id for op in flow.upstream(roots)}
    learning = {frames.statement_in(op.place.stack, body) for op in wanted if op.id in behind or not behind}
    learning.add(frames.statement_in(found.backward.place.stack, body) if found.backward else None)
    # The same weights used by two statements: one of them may well compute a target.
    users: dict[int, set[ast.stmt | None]] = {}
    for op in (each for each in wanted if each.id in behind and each.place.module is not None):
        users.setdefault(op.place.module or 0, set()).add(frames.statement_in(op.place.stack, body))
    need(all(len(each) == 1 for each in users.values()))
    others = {frames.statement_in(op.place.stack, body) for op in under if _needs_it_off(op) or op.id in flow.cut}
    others |= {each for each in body if mentions(each, "grad", "step")}
    staying = [each for each in body if each in others - learning and "step" not in map(called_name, ast.walk(each))]
    if not staying:
        edit.leave_out(_switch_of(block))
        return
    need(len(block.items) == 1)
    leaving = need([index for index, each in enumerate(body) if each in learning])
    if body.index(staying[-1]) < leaving[0]:
        for each in body[leaving[0] :]:
            edit.move_after(each, block)
    else:
        need(leaving[-1] < body.index(staying[0]))
        for each in body[: leaving[-1] + 1]:
            edit.move_before(each, block)


def _switch_of(block: ast.stmt) -> ast.expr:
    switch, *others = need(
        [each.context_expr for each in of_type(block, ast.With).items if is_of(each.context_expr, *GRAD_MODES)]
    )
    need(not others)
    return switch


def _flag(edit: Editor, block: ast.stmt) -> ast.expr:
    return need(edit.argument(edit.call(_switch_of(block)), "mode", 0))


def use_no_grad(site: Site | None, edit: Editor) -> None:
    node = edit.node(site)
    switch = _switch_of(node) if isinstance(node, ast.With) else edit.expression(node)
    need(is_of(switch, "torch.inference_mode"))
    edit.replace(switch, f"{edit.spelled('torch.no_grad', switch)}()")
