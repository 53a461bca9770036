"""Patches for `input-not-in-graph`."""

import ast

from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name
from gradwidget.source.code import text


def flag_first(backward: BackwardPass, flagged: Op, edit: Editor) -> None:
    flow = edit.facts.flow
    first = min(op for op in flow.upstream(backward.roots) if not set(flagged.inputs).isdisjoint(op.inputs))
    need(not first.switch)
    use, flag = order.side_by_side(edit, first.place.stack, flagged.place.stack)
    node = edit.node(flagged.place.site)
    need(flag is edit.statement(node))
    if isinstance(node, ast.Attribute) or isinstance(flag, ast.Expr):
        edit.move_before(flag, use)
    else:
        edit.insert_before(use, f"{edit.text(edit.operand(node))}.requires_grad_()")


def use_the_pieces(backward: BackwardPass, piece: Op, edit: Editor) -> None:
    """`q, p = state.chunk(2, 1)`: the model gets the pieces, put together again."""
    flow, splitting = edit.facts.flow, edit.assignment(piece.place.site)
    whole, names = flow.operands(piece)[0], of_type(splitting.targets[0], ast.Tuple).elts
    pieces = [
        flow.ops[key] for key in flow.users[whole.id] if edit.frames.node_in(flow.ops[key].place.stack[:1], splitting)
    ]
    need(len(pieces) == len(names) and all(len(each.shape) == len(whole.shape) for each in pieces))
    dims = [dim for dim, side in enumerate(whole.shape) if side != piece.shape[dim]]
    need(len(dims) == 1 and sum(each.shape[dims[0]] for each in pieces) == whole.shape[dims[0]])
    first = getattr(splitting.value, "elts", [splitting.value])[0]
    starts = [each.lower for each in ast.walk(first) if isinstance(each, ast.Slice)]
    need(called_name(first) in ("chunk", "split") or all(not each or text(each) == "0" for each in need(starts)))
    need(len(names) == 2 or called_name(first))  # more slices may be in any order
    users = [op for op in flow.in_graph(backward.roots) if whole.id in op.inputs]
    forward, _ = order.side_by_side(edit, need(users)[0].place.stack, piece.place.stack)
    need(all(edit.frames.node_in(op.place.stack, forward) for op in users))
    joined = f"{edit.spelled('torch.cat', forward)}([{', '.join(map(text, names))}], dim={dims[0]})"
    for use in need(order.uses_of(text(edit.operand(first)), forward)):
        edit.replace(use, joined)
    if order.precedes(forward, splitting):
        order.move(edit, splitting, forward, below=False)
