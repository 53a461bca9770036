"""For `grad-read-at-wrong-time`: moves a line to where `.grad` holds what it expects."""

import ast

from gradwidget.data.trace import BackwardPass, OptimizerStep, Place, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name, last_name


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
