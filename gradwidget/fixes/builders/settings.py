"""Patches that change an argument of a library's."""

import ast

from gradwidget.fixes.editor import Editor, need
from gradwidget.source.settings import Written


def set_to(found: Written, name: str, value: str, edit: Editor) -> None:
    need(not found.option)
    value = edit.spelled(value, found.holder) if value.startswith("torch.") else value
    if found.value:
        edit.replace(found.value, value)
    elif isinstance(found.holder, ast.Dict):  # as Lightning's `configure_optimizers` returns
        keys = [getattr(each, "value", None) for each in found.holder.keys]
        inner = found.holder.values[need("lr_scheduler" in keys) and keys.index("lr_scheduler")]
        _enter(inner, name, value, edit)
    elif isinstance(found.holder, ast.Tuple):
        schedulers = need(getattr(found.holder.elts[-1], "elts", None))
        need(len(schedulers) == 1)
        _enter(schedulers[0], name, value, edit)
    else:
        edit.add_argument(edit.call(found.holder), f"{name}={value}")


def _enter(scheduler: ast.expr, name: str, value: str, edit: Editor) -> None:
    whole = edit.definitions.resolved(scheduler)
    if isinstance(whole, ast.Dict):
        edit.replace(whole, f'{{"{name}": {value}, {edit.text(whole)[1:].lstrip()}')
    else:
        edit.replace(scheduler, f'{{"scheduler": {edit.text(scheduler)}, "{name}": {value}}}')
