"""Patches for `inplace-on-leaf`."""

import ast
import itertools

from gradwidget.data.trace import Place
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.updates import no_grad
from gradwidget.source.calls import called_name, mentions


def without_grad(place: Place, edit: Editor) -> None:
    """With the changes in place that follow it, which the error kept from running."""
    first = edit.statement(place.site)
    need(_changes_in_place(first) and not place.is_through("forward"))
    rest = order.after(edit, first)
    run = [first, *itertools.takewhile(_changes_in_place, rest)]
    later = [each for each in rest[len(run) - 1 :] if _changes_in_place(each) and _uses_gradients(each)]
    need(not any(isinstance(each, ast.AugAssign) for each in later))
    is_like_the_first = [
        isinstance(each, type(first)) and (_uses_gradients(each)) == (_uses_gradients(first)) for each in run
    ]
    edit.enclose(run[: max(at for at, is_like in enumerate(is_like_the_first) if is_like) + 1], no_grad(edit, first))


def _changes_in_place(statement: ast.stmt) -> bool:
    match statement:
        case ast.AugAssign() | ast.Assign(targets=[ast.Subscript(), *_]):
            return True
        case ast.Expr(value=ast.Call() as call):
            return called_name(call).endswith("_")
    return False


def _uses_gradients(statement: ast.stmt) -> bool:
    return mentions(statement, "grad", "grads", "gradients")
