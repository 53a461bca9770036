"""Patches for `missing-zero-grad`."""

import ast
from contextlib import suppress

from gradwidget.data.trace import BackwardPass, OptimizerStep
from gradwidget.fixes import order
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.leaves import owners
from gradwidget.fixes.updates import optimizer_at, passes_of, place_for_clearing
from gradwidget.source.calls import called_name
from gradwidget.source.readings import failing_helper


def add_zero_grad(stale: dict[int, tuple[BackwardPass, OptimizerStep]], edit: Editor) -> None:
    by_line: dict[object, tuple[OptimizerStep, set[int]]] = {}
    for key, (_, update) in stale.items():
        by_line.setdefault((update.optimizer, update.place.stack), (update, set()))[1].add(key)
    for update, leaves in by_line.values():
        passes = passes_of(edit, update, leaves)
        need(not failing_helper(edit.facts, passes[0]))
        statement, is_below = place_for_clearing(edit, update, passes)
        if update.optimizer is None:
            _clear_by_hand(edit, update, leaves, passes[0], None if is_below else statement)
            continue
        name = optimizer_at(edit, update.optimizer, passes[0], statement)
        named = order.uses_of(f"{name}.zero_grad", edit.code.scope(statement))
        if uncalled := [each for each in named if isinstance(edit.code.parent(each), ast.Expr)]:
            edit.append(uncalled[0], "()")
        elif beside := _clears_another_below(edit, update):
            edit.insert_after(beside, f"{name}.zero_grad()")
        elif not is_below and _is_stepped_on_a_condition(edit, update, statement):  # it may not exist yet
            edit.insert_before(statement, "\n".join(_clearing_of(edit, leaves, passes[0], statement)))
        else:
            (edit.insert_after if is_below else edit.insert_before)(statement, f"{name}.zero_grad()")


def _clears_another_below(edit: Editor, update: OptimizerStep) -> ast.stmt | None:
    """Where the loop clears after the step, though not these gradients, the new line goes beside that one."""
    later = order.after(edit, edit.statement(update.place.site))
    return next(
        (each for each in later[:1] if isinstance(each, ast.Expr) and called_name(each.value) == "zero_grad"), None
    )


def _is_stepped_on_a_condition(edit: Editor, update: OptimizerStep, statement: ast.stmt) -> bool:
    step = edit.statement(update.place.site)
    holder = edit.code.parent(step)
    is_tested = isinstance(holder, ast.If) and not order.reads(holder.test).isdisjoint(order.reads(step) - {"self"})
    return is_tested and holder not in [*edit.code.ancestors(statement)]


def _clearing_of(edit: Editor, leaves: set[int], first: BackwardPass, at: ast.stmt) -> list[str]:
    modules = {each.name for each in edit.facts.trace.modules.values()}
    names = {name: edit.name(name, first.place.stack, at) for name in owners(edit.facts, leaves)}
    return [
        f"{spelling}.zero_grad()" if name in modules else f"{spelling}.grad = None" for name, spelling in names.items()
    ]


def _clear_by_hand(
    edit: Editor, update: OptimizerStep, leaves: set[int], first: BackwardPass, anchor: ast.stmt | None
) -> None:
    facts = edit.facts
    if anchor:
        with suppress(NoPatch):  # they may have no names there
            edit.insert_before(anchor, "\n".join(_clearing_of(edit, leaves, first, anchor)))
            return
    writes = [op for op, key in facts.timeline.leaf_writes if key in leaves and op.id in facts.flow.from_gradient]
    for statement in dict.fromkeys(edit.statement(op.place.site) for op in writes):
        for gradient in need(sorted(name for name in order.reads(statement) if name.endswith(".grad"))):
            need(gradient not in order.reads(*order.after(edit, statement)))
            edit.insert_after(statement, f"{gradient} = None")
