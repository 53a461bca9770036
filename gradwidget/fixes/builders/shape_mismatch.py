"""Patches for `shape-mismatch`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.refusal import Refusal, shape_history
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need


def name_the_axis(op: Op, dims: str, edit: Editor) -> None:
    edit.add_argument(edit.call(op.place.site, "squeeze"), dims)


def rearrange(facts: Facts, refused: Refusal, remedy: str, edit: Editor) -> None:
    """Only where no later layer's size could hang on the choice."""
    failure = need(facts.failure)
    is_first = facts.failed_op and not any(
        op.place.site == refused.site for op in facts.timeline.ops if is_a(op.name, "layer") and op.shape
    )
    need(remedy != ".movedim(1, -1)" and (not failure.place.is_through("Sequential") or is_first))
    edit.append(need(edit.call(refused.site).args)[0], remedy)


def resize(facts: Facts, refused: Refusal, given: Op, argument: str, size: int, edit: Editor) -> None:
    """Only where earlier layers made the tensor, and its rows are still the samples."""
    reshapes = [op for op in shape_history(facts, given) if is_a(op.name, "reshape")]
    need(all(facts.flow.operands(op)[0].shape[:1] == op.shape[:1] for op in reshapes))
    call = need(edit.definitions.layer(refused.layer))
    need(
        not edit.loops(call)
        and not any(isinstance(each, ast.ListComp | ast.GeneratorExp) for each in edit.code.ancestors(call))
    )
    edit.set_argument(call, argument, str(size), position=0)
