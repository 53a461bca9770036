"""Patches for `reset-every-step`."""

import ast

from gradwidget.data.trace import Place, Site
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need


def move_above_the_loop(sites: list[Site | None], step: Place, edit: Editor) -> None:
    statements = list(dict.fromkeys(edit.statement(site) for site in sites))
    loops = need(edit.loops(statements[0]))
    need(len(loops) == 1 or len(edit.frames.loops(step.stack)) == len(loops) == 2)
    loop = loops[-1]
    need(all(each in loops[0].body for each in statements) and len(edit.frames.loops(step.stack)) == len(loops))
    others = [
        each
        for each in ast.walk(loop)
        if isinstance(each, ast.stmt) and each not in statements and not hasattr(each, "body")
    ]
    changing = order.binds(*others, *(each.target for each in loops if isinstance(each, ast.For)))
    need(changing.isdisjoint(order.reads(*statements) | order.binds(*statements)))
    for statement in statements:
        edit.move_before(statement, loop)
