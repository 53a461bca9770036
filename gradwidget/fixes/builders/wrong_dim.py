"""Patches for `wrong-dim`."""

from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need


def set_dim(op: Op, dim: int | None, edit: Editor) -> None:
    need(dim is not None)
    call = edit.call(op.place.site, op.name) if op.place.direct else edit.layer(op)
    is_function = op.place.direct and edit.operand(call) in call.args
    edit.set_argument(call, "dim", str(dim), position=int(is_function))
