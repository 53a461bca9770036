"""Patches for `weights-not-updated`."""

import ast

from gradwidget.data.trace import Op, Site
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.updates import update_in_place
from gradwidget.source.calls import called_name


def write_in_place(ops: list[Op], edit: Editor) -> None:
    for op in {each.place.site: each for each in ops}.values():
        statement = edit.statement(op.place.site)
        if isinstance(statement, ast.Expr):
            need(op.switch or not op.requires_grad)
            edit.rename(edit.call(op.place.site, "add", "sub", "addcdiv", "addcmul"), f"{op.name}_")
        else:
            update_in_place(op.place.site, edit)


def stay_in_float32(cast: Site, edit: Editor) -> None:
    """Only for a model that is given ids. Any other would meet its 16-bit inputs."""
    need(all(each.inputs is None for each in need(edit.facts.batches.trained)))
    call = edit.call(cast._replace(guessed=False), "half", "bfloat16", "to")
    need(called_name(call) != "to" or len(call.args) + len(call.keywords) == 1)
    if edit.code.is_discarded(cast, at_once=True):
        edit.delete(call)
    else:
        edit.unwrap(call)
