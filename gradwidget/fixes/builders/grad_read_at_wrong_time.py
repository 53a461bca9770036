"""For `grad-read-at-wrong-time`: moves a line to where `.grad` holds what it expects."""

import ast

from gradwidget.data.trace import BackwardPass, Op, OptimizerStep, Place, Site, ZeroGrad
from gradwidget.fixes import order
from gradwidget.fixes.builders.step_order import call_backward
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name, last_name, mentions


def move_clipping(place: Place, update: OptimizerStep | None, backward: BackwardPass | None, edit: Editor) -> None:
    facts = edit.facts
    update = update or need(facts.timeline.update_after(need(backward)))
    need(not any(each.scale for each in facts.trace.passes))  # they would have to be unscaled first
    clipping, step = order.side_by_side(edit, place.stack, update.place.stack)
    need(not any(edit.frames.node_in(group[0].place.stack, step) for group in facts.timeline.by_line))
    need(
        not any(
            edit.frames.node_in(op.place.stack, clipping)
            for op in facts.timeline.ops
            if op.requires_grad and op.leaf is None
        )
    )
    order.move(edit, clipping, step, below=False)


def clear_before_each(backward: BackwardPass, leaf: int, edit: Editor) -> None:
    facts, root = edit.facts, need(edit.facts.names.root(leaf))
    statement = edit.statement(backward.place.site)
    need(edit.loops(statement))
    edit.insert_before(statement, f"{edit.name(facts.names.module(root), backward.place.stack, statement)}.zero_grad()")


def set_to_none(site: Site | None, edit: Editor) -> None:
    """For every line of the block that zeroes a gradient."""
    for statement in edit.block(site):
        if isinstance(statement, ast.Expr) and called_name(statement.value) == "zero_":
            for grad in [each for each in ast.walk(statement) if last_name(each) == "grad"][:1]:
                edit.replace(statement, f"{edit.text(grad)} = None")


def read_in_time(read: Op, clear: ZeroGrad | None, edit: Editor) -> None:
    """The reading moves to just below the backward that fills the gradient in."""
    facts = edit.facts
    candidates = [facts.flow.pass_before(read.id), facts.flow.pass_after(read.id)]
    backward = next(filter(None, candidates if clear else candidates[::-1]), None)
    if not facts.routes.calls_of("backward") and facts.failure:
        leaves = frozenset(op.leaf for op in facts.flow.operands(read) if op.leaf)
        call_backward(OptimizerStep(read.id, read.place, 0, None, leaves, frozenset()), edit)
        return
    if backward is None:  # the error came before it
        reading = edit.statement(read.place.site)
        call = need([each for each in order.after(edit, reading) if "backward" in map(called_name, ast.walk(each))])[0]
    else:
        reading, call = order.side_by_side(edit, read.place.stack, backward.place.stack)
    if clear and order.precedes(call, reading):
        clearing, _ = order.side_by_side(edit, clear.place.stack, read.place.stack)
        need(isinstance(clearing, ast.Expr) and called_name(clearing.value) in ("zero_grad", "zero_"))
        readers = [each for each in order.after(edit, clearing) if mentions(each, "grad") or each is reading]
        need(
            not any(
                "backward" in map(called_name, ast.walk(each)) for each in order.between(edit, clearing, readers[-1])
            )
        )
        order.move(edit, clearing, readers[-1], below=True)
    else:
        need(
            not any(
                edit.frames.node_in(op.place.stack, reading)
                for op in facts.timeline.ops
                if op.requires_grad and op.leaf is None
            )
        )
        need(not any(mentions(each, "grad") for each in order.between(edit, reading, call)))
        order.move(edit, reading, call, below=True)
