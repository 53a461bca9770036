"""Patches for `samples-mixed`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.factors import Axis
from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need


def set_batch_first(facts: Facts, layers: list[Op], value: bool, edit: Editor) -> None:
    for op in layers:
        # A state that the code makes itself has the old layout.
        states = facts.flow.operands(op)[1:2] if is_a(op.name, "recurrent") else []
        need(all(each.place.module == op.place.module and each.name == "zeros" for each in states))
        around = facts.names.lineage(op.place.module)[:2]
        kinds = [facts.trace.modules[key].kind for key in around]
        if kinds[-1] in ("TransformerEncoderLayer", "TransformerDecoderLayer"):
            calls = edit.definitions.calls(kinds[-1])
            call: ast.Call = need(calls[0] if len(calls) == 1 else None)
        else:
            call = edit.layer(op)
        edit.set_argument(call, "batch_first", str(value))


def move_the_axis(op: Op, move: str | None, edit: Editor) -> None:
    source = edit.facts.flow.operands(op)[0]
    call = edit.call(op.place.site, "view", "reshape")
    need(op.place.direct and edit.operand(call) not in call.args)
    arguments = ", ".join(map(edit.text, call.args))
    rest = "" if sorted(op.shape) == sorted(source.shape) else f".reshape({arguments})"
    edit.replace(call, edit.atom(edit.operand(call)) + need(move) + rest)


def transpose_first(op: Op, own: Axis, edit: Editor) -> None:
    facts, axes = edit.facts, edit.facts.axes
    call = edit.call(op.place.site, "view", "reshape", "flatten")
    need(op.place.direct and axes.of(facts.flow.operands(op)[0])[:2] == tuple((each,) for each in own))
    if op.name == "view":
        edit.rename(call, "reshape")
    edit.append(edit.operand(call), ".transpose(0, 1)")
