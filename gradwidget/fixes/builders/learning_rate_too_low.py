"""Patches for `learning-rate-too-low`."""

import ast

from gradwidget.fixes.editor import Editor, need, of_type


def step_once_an_epoch(call: ast.Call, lasts: int, edit: Editor) -> None:
    """Only where the schedule then lasts for most of the epochs, which shows that it is counted in them."""
    inner, *outer = edit.loops(call)
    epochs = edit.call(of_type(need(outer)[0], ast.For).iter, "range")
    count = of_type(edit.definitions.resolved(epochs.args[0]), ast.Constant).value
    need(len(epochs.args) == 1 and isinstance(count, int) and lasts >= count / 2 and not call.args)
    need(edit.statement(call) in inner.body)
    edit.move_after(call, inner)
