"""Patches for `non-scalar-backward`."""

import ast

from gradwidget.data.trace import BackwardPass
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.calls import called_name
from gradwidget.source.code import text


def reduce(backward: BackwardPass, reduction: str, edit: Editor) -> None:
    """Later lines that take it for one number, as `loss.item()` does, get the reduced value too."""
    call = edit.call(backward.place.site, "backward", "grad")
    need(backward.place.via in ("Tensor.backward", "grad") and len(backward.roots) <= 1)
    loss = edit.operand(call) if backward.accumulates else need(edit.argument(call, "outputs", 0))
    need(not isinstance(loss, (ast.List, ast.Tuple)))
    uses = order.uses_of(text(loss), edit.code.scope(call)) if isinstance(loss, ast.Name) else [loss]
    holders = [edit.code.parent(each) for each in uses if each is not loss]
    as_a_number = [each for each in holders if getattr(each, "attr", called_name(need(each))) in ("item", "float")]
    as_a_number += [each for each in holders if isinstance(each, ast.FormattedValue) and each.format_spec]
    value = edit.definitions.origin(loss) if isinstance(loss, ast.Name) else None
    if value and len(as_a_number) == len(holders) and edit.code.scope(value) is edit.code.scope(call):
        edit.append(value, reduction)
        return
    need(not any(isinstance(each, ast.Return) for each in holders))
    for use in (each for each in uses if each is loss or edit.code.parent(each) in as_a_number):
        edit.append(use, reduction)
