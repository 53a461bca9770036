"""Patches for `loss-broadcast`."""

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.broadcasts import column_and_row, ends_in_the_loss
from gradwidget.data.trace import Op, Shape
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.readings import operand_nodes


def repair(facts: Facts, widened: list[Op], used: set[int], edit: Editor) -> None:
    for op in widened:
        column, row = need(column_and_row(facts, op))
        met = _shapes_met(facts, op, used) & {column.shape, row.shape}
        need(len(met) < 2 and ends_in_the_loss(facts, op, used))
        changed, suffix = (row, ".unsqueeze(1)") if column.shape in met else (column, ".squeeze(1)")
        edit.append(need(operand_nodes(facts, op))[op.inputs.index(changed.id)], suffix)


def _shapes_met(facts: Facts, op: Op, used: set[int]) -> set[Shape]:
    """Those of whatever the result meets further on, one of which it must take."""
    later = facts.flow.downstream([op.id], lambda each: each.shape == op.shape) if op.shape else ()
    return {other.shape for each in later if each.id in used for other in facts.flow.operands(each)}
