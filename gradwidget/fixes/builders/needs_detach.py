"""Patches for `needs-detach`."""

import ast
from functools import partial

from gradwidget.data.trace import Op, Place
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.plan import Plan
from gradwidget.source.calls import called_name, is_of, mentions
from gradwidget.source.code import text
from gradwidget.source.readings import is_for_the_loss


def no_out(place: Place, edit: Editor) -> None:
    call = edit.call(place.site)
    buffer = need(edit.argument(call, "out"))
    need(not isinstance(edit.code.parent(call), ast.Expr))
    need(order.uses_of(text(buffer), *edit.code.trees()) == [buffer])  # nothing looks for the result in it
    edit.remove_argument(call, "out")


def _arguments(edit: Editor, call: ast.Call, tensor: Op) -> list[ast.expr]:
    """Those that are in the graph: the one that raised, and any that would be next."""
    facts = edit.facts
    attached = {each.name.partition("[")[0] for each in facts.trace.variables if each.seq >= 0}
    attached |= {leaf.name for leaf in facts.trace.leaves.values() if leaf.trainable}
    latest = {op.place.site: op for op in facts.timeline.ops if op.requires_grad and op.name != "input"}
    made = {edit.code.node_at(site) for op in latest.values() for site in op.place.stack}
    found = [each for each in call.args if text(each) in attached or edit.definitions.resolved(each) in made]
    found = found or [each for each in call.args if facts.routes.feeds(tensor.place.stack, each)]
    plain = [each for each in call.args if not isinstance(each, ast.Constant)]
    return need(found or (plain if len(plain) == 1 else None))


def _is_a_list(edit: Editor, value: ast.expr) -> bool:
    containers = {each.name for each in edit.facts.trace.containers}
    return text(value) in containers or isinstance(edit.definitions.resolved(value), (ast.List, ast.ListComp))


def detach(place: Place, tensor: Op | None, edit: Editor) -> None:
    failed = edit.call(place.site)
    is_own = called_name(failed) == "numpy"
    values = [edit.operand(failed)] if is_own else _arguments(edit, failed, need(tensor))
    statement = edit.statement(failed)
    for call in (each for one in (statement, *order.after(edit, statement)) for each in ast.walk(one)):
        if (
            isinstance(call, ast.Call)
            and call is not failed
            and not is_for_the_loss(edit.facts, Place((edit.code.site(call),)))
        ):
            if called_name(call) == "numpy" and not mentions(call, "detach", "data", "grad"):
                values += [edit.operand(call)] * _may_have_a_graph(edit, edit.operand(call))
            elif is_of(call, "numpy", "matplotlib") or text(call.func) == text(failed.func):
                values += [each for each in call.args if text(each) in map(text, values)]
    plan = Plan(edit)
    for value in values:
        need(not isinstance(value, ast.Starred))
        if _is_a_list(edit, value):
            plan.add(value, partial(edit.replace, value, f"[each.detach() for each in {edit.text(value)}]"))
        else:
            plan.add(value, partial(edit.append, value, ".detach()"))
    plan.carry_out()


def _may_have_a_graph(edit: Editor, value: ast.expr) -> bool:
    plain = {each.name for each in edit.facts.trace.variables if each.seq < 0}
    names = {each.id for each in ast.walk(value) if isinstance(each, ast.Name)}
    return not names <= plain


def stay_in_torch(place: Place, edit: Editor) -> None:
    """A sum or a mean of a list of tensors, where NumPy was only the first tool at hand."""
    call = edit.call(place.site, "sum", "mean")
    items = need(call.args)[0]
    need(is_of(call, "numpy") and _is_a_list(edit, items))
    axis = edit.argument(call, "axis", 1)
    need(len(call.args) + len(call.keywords) == 1 + bool(axis))
    stacked = f"{edit.spelled('torch.stack', call)}({edit.text(items)})"
    edit.replace(call, f"{stacked}.{called_name(call)}({edit.text(axis) if axis else ''})")
