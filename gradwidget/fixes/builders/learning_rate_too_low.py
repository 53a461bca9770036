"""Patches for `learning-rate-too-low`."""

import ast

from gradwidget.data.settings import Scheduler
from gradwidget.data.trace import OptimizerStep, Site
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name, is_of
from gradwidget.source.code import text


def step_once_an_epoch(call: ast.Call, lasts: int, edit: Editor) -> None:
    """Only where the schedule then lasts for most of the epochs, which shows that it is counted in them."""
    inner, *outer = edit.loops(call)
    epochs = edit.call(of_type(need(outer)[0], ast.For).iter, "range")
    count = of_type(edit.definitions.resolved(epochs.args[0]), ast.Constant).value
    need(len(epochs.args) == 1 and isinstance(count, int) and lasts >= count / 2 and not call.args)
    need(edit.statement(call) in inner.body)
    edit.move_after(call, inner)


def step_after_each_update(scheduler: Scheduler, edit: Editor) -> None:
    call = edit.call(need(scheduler.stepped).site, "step")
    steps = [each for each in edit.facts.trace.optimizer_steps if each.optimizer == scheduler.optimizer]
    update = edit.statement(need(steps)[0].place.site)
    need(edit.code.scope(call) is edit.code.scope(update) and edit.statement(call) not in edit.block(update))
    need(not call.args and edit.code.is_discarded(edit.code.site(call), at_once=True))
    edit.move_after(call, update)


def step_the_warm_up(built: ast.expr, update: OptimizerStep, edit: Editor) -> None:
    """A schedule that starts at a rate of 0 is counted in updates, or else a whole epoch would be lost."""
    name, step = need(edit.code.assigned(edit.code.site(built))), edit.statement(update.place.site)
    need(
        name.isidentifier()
        and not any(update.rates)
        and edit.code.scope(built) in (edit.code.scope(step), *edit.code.trees())
    )
    need(
        not any(
            text(each) == f"{name}.step"
            for tree in edit.code.trees()
            for each in ast.walk(tree)
            if isinstance(each, ast.Attribute)
        )
    )
    edit.insert_after(step, f"{name}.step()")


def lengthen(schedule: Site | None, length: int, steps: int, edit: Editor) -> None:
    call = edit.call(schedule)
    given = need(edit.argument(call, "num_training_steps", 3 if called_name(call) == "get_scheduler" else 2))
    need(is_of(call, "transformers"))
    if steps % length or isinstance(given, ast.Constant):
        edit.replace(given, str(steps))
    else:
        edit.rewrite(given, f"{{}} * {steps // length}", given)
