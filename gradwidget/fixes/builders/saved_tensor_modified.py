"""For `saved-tensor-modified`: leaves alone every tensor that this backward pass needs."""

import ast
from functools import partial

from gradwidget.analysis.graph import backward_graph
from gradwidget.data.trace import BackwardPass, Op, OptimizerStep
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.in_place import is_seen_through_another_name, out_of_place
from gradwidget.fixes.plan import Plan
from gradwidget.fixes.recompute import repeat_before, statements_of
from gradwidget.fixes.reconnect import can_go_through
from gradwidget.source.code import text


def stale_slots(backward: BackwardPass) -> list[tuple[int, int]]:
    """(node, storage) of each saved tensor that has been overwritten."""
    slots = ((node, each) for node, saved in backward.saved.items() for each in saved)
    return [(node, each.storage) for node, each in slots if each.state == "overwritten"]


def spare_the_saved(backward: BackwardPass, slots: list[tuple[int, int]], edit: Editor) -> None:
    facts, plan = edit.facts, Plan(edit)
    writes = [op for op in facts.trace.ops.values() if op.writes and op.id < backward.id]
    for node, storage in dict.fromkeys(slots):
        saver, seq = facts.node_op(backward, node), backward.graph.seqs[node]
        later = [op for op in writes if op.storage == storage and op.seqs[0] > seq and op is not saver]
        for write in need([op for op in later if op.name != "requires_grad_"]):
            if _is_a_weight(edit, write) and not write.place.via:
                statement, call = order.side_by_side(edit, write.place.stack, backward.place.stack)
                plan.add(statement, partial(_after_backward, edit, backward, write, statement, call))
            elif _is_state(edit, write) or _is_a_weight(edit, write):
                need("state_dict" not in write.place.via)
                operand = _saved_operand(edit, need(saver), storage)
                plan.add(operand, partial(edit.append, operand, ".clone()"))
            else:
                is_by_index = isinstance(getattr(edit.statement(write.place.site), "target", None), ast.Subscript)
                need(is_by_index or write.through_data or not is_seen_through_another_name(edit, write, backward.roots))
                is_layer = write.place.is_through("forward")
                where = (is_layer and edit.definitions.layer(write.place.module)) or edit.node(write.place.site)
                plan.add(where, partial(out_of_place, write.place, edit))
    plan.carry_out()


def _is_a_weight(edit: Editor, write: Op) -> bool:
    return any(op is write and edit.facts.trace.leaves[key].trainable for op, key in edit.facts.timeline.leaf_writes)


def _is_state(edit: Editor, write: Op) -> bool:
    """A buffer or a batch, which other code expects to find changed."""
    owners = (op for op in edit.facts.trace.ops.values() if op.storage == write.storage and op.id < write.id)
    return bool(write.switch) or not (write.requires_grad or any(op.requires_grad for op in owners))


def _after_backward(edit: Editor, backward: BackwardPass, write: Op, statement: ast.stmt, call: ast.stmt) -> None:
    """A weight is clamped or averaged too early. No forward pass may have counted on the change."""
    ops = edit.facts.flow.in_graph(backward.roots)
    need(not any(op.id > write.id and op.place.module is not None for op in ops))
    need(not any(edit.frames.node_in(op.place.stack, statement) for op in ops))
    order.move(edit, statement, call, below=True)


def _saved_operand(edit: Editor, saver: Op, storage: int) -> ast.expr:
    node, operands = edit.expression(saver.place.site), edit.facts.flow.operands(saver)
    index = need([at for at, op in enumerate(operands) if op.storage == storage][:1])[0]
    if isinstance(node, ast.BinOp):
        given = [node.left, node.right]
    else:
        call = edit.call(node)
        is_method = saver.place.direct and edit.operand(call) not in call.args
        given = [edit.operand(call)] * is_method + call.args
        need(saver.place.direct or (index == 0 and len(given) == 1) or "Loss" in saver.place.via)
    given = [each for each in given if order.reads(each) - {"float"}]
    need(len(given) == len(operands) or (index == 0 and isinstance(node, ast.Call)))
    need(not isinstance(given[index], (ast.List, ast.Tuple, ast.Starred)) and text(given[index]) != "self")
    return given[index]


def step_out_of_the_way(backward: BackwardPass, update: OptimizerStep, edit: Editor) -> None:
    facts = edit.facts
    step, call = order.side_by_side(edit, update.place.stack, backward.place.stack)
    need(order.precedes(step, call))
    nodes = backward_graph.above(backward.graph, [node for node, _ in stale_slots(backward)])
    seqs = {backward.graph.seqs[node] for node in nodes}
    stale = [op for op in facts.flow.in_graph(backward.roots) if op.id < update.id]
    stale = need([op for op in stale if not seqs.isdisjoint(range(*op.seqs))])
    if not any(stale[0].id < each.id < update.id for each in facts.timeline.completed):
        order.move(edit, step, call, below=True)  # it has nothing to step on yet
        return
    forward_again(edit, backward, stale, step)


def forward_again(edit: Editor, backward: BackwardPass, stale: list[Op], step: ast.stmt) -> None:
    """Run the statements of these operations after the step, from values whose graph is still whole."""
    flow, block = edit.facts.flow, edit.block(step)
    statements = statements_of(edit, stale, block)
    graph = flow.in_graph(backward.roots)
    again = {op.id for op in graph if edit.frames.statement_in(op.place.stack, statements)}
    need(can_go_through(edit, {key for each in again for key in flow.inputs[each]} - again, backward))
    passed = block[block.index(statements[0]) : block.index(step) + 1]
    repeat_before(edit, statements, need(order.after(edit, step))[0], passed)
