"""Edits of how a layer is made."""

import ast
from collections.abc import Collection
from functools import partial

from gradwidget.data.operations import is_a
from gradwidget.data.trace import Op
from gradwidget.fixes import order
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.plan import Plan
from gradwidget.source.calls import called_name, is_of, last_name
from gradwidget.source.code import text
from gradwidget.source.routes import parameters_of

_SIZED = ("Linear", "Conv1d", "Conv2d", "Conv3d")  # their first argument is the second side of their weight
_CONSTANT_FILLS = ("zeros_", "ones_", "constant_", "zero_", "fill_")


def build_once(leaves: list[int], edit: Editor) -> None:
    """Move a layer that `forward` makes at every call to the end of `__init__`."""
    records = [edit.facts.trace.leaves[key] for key in leaves]
    call = edit.call(need(records[0].made).site)
    method = of_type(edit.code.scope(call), ast.FunctionDef)
    need(
        isinstance(edit.code.parent(method), ast.ClassDef) and not edit.loops(call) and called_name(call) != "Parameter"
    )
    init = of_type(
        need([each for each in edit.block(method) if getattr(each, "name", "") == "__init__"])[0], ast.FunctionDef
    )
    need(init is not method and not isinstance(init.body[-1], ast.Return))
    local = (order.binds(method) | set(parameters_of(method))) - {"self"}
    weights = {leaf.shape for leaf in records if len(leaf.shape) > 1}
    for index, argument in enumerate([*call.args, *(each.value for each in call.keywords)]):
        if not local.isdisjoint(order.reads(argument)):
            need(index == 0 and call.args and called_name(call) in _SIZED and len(weights) == 1)
            need(edit.argument(call, "groups") is None)
            edit.replace(argument, str(min(weights)[1]))
    holder = edit.code.parent(call)
    if isinstance(holder, ast.Assign) and last_name(getattr(holder.targets[0], "value", None)) == "self":
        need(edit.statement(call) in method.body)
        edit.move_after(holder, init.body[-1])
        return
    taken = order.binds(need(edit.code.parent(method))) | {
        f"self.{getattr(each, 'name', '')}" for each in edit.block(method)
    }
    wish = text(holder.targets[0]) if isinstance(holder, ast.Assign) else called_name(call).lower()
    need(wish.isidentifier() and (name := f"self.{wish}") not in taken)
    edit.insert_after(init.body[-1], f"{name} = {edit.text(call)}")
    if isinstance(holder, ast.Assign):
        need(sum(each.name == wish for each in edit.facts.routes.stores_in(method)) == 1)
        edit.delete(holder)
    for use in order.uses_of(wish, method) if isinstance(holder, ast.Assign) else [call]:
        edit.replace(use, name)


def randomise(leaves: Collection[int], edit: Editor) -> None:
    """Give random values to weights that start as one constant, wherever they get that."""
    facts, plan = edit.facts, Plan(edit)
    start = need(facts.timeline.completed)[0].id
    for leaf in (facts.trace.leaves[key] for key in leaves):
        writes = [op for op in facts.trace.ops.values() if op.writes and op.storage == leaf.storage and op.id < start]
        if writes := [op for op in writes if is_a(op.name, "overwrites", "constant") or op.place.direct]:
            plan.add(edit.node(writes[-1].place.site), partial(_start_at_random, edit, writes[-1]))
        else:
            value = edit.definitions.attribute(leaf.module, leaf.attribute) or edit.statement(need(leaf.made).site)
            plan.add(value, partial(_create_at_random, edit, value))
        edit.start_afresh(leaf.name)
    plan.carry_out()


def _start_at_random(edit: Editor, write: Op) -> None:
    """In place of a call such as `nn.init.zeros_(weight)`. The same line may also fill the biases."""
    call = edit.call(write.place.site, *_CONSTANT_FILLS)
    tensor = edit.text(call.args[0] if is_of(call, "torch.nn.init") else edit.operand(call))
    alike = [op for op in edit.facts.trace.ops.values() if op.writes and op.place.site == write.place.site]
    if all(len(op.shape) > 1 for op in alike):
        edit.replace(call, f"{edit.spelled('torch.nn.init.xavier_uniform_', call)}({tensor})")
    else:
        edit.replace(call, f"{edit.spelled('torch.nn.init.normal_', call)}({tensor}, std=0.1)")


def _create_at_random(edit: Editor, value: ast.AST) -> None:
    """The same for the `torch.zeros(...)` or `torch.ones(...)` that a weight is made of."""
    calls = [
        each for each in ast.walk(value) if isinstance(each, ast.Call) and is_of(each, "torch.zeros", "torch.ones")
    ]
    call, *others = need(calls)
    need(not others)
    is_a_leaf = edit.argument(call, "requires_grad") is not None
    need(isinstance(edit.code.parent(call), ast.Call) or is_a_leaf)
    edit.remove_argument(call, "requires_grad")
    edit.rename(call, "randn")
    scaled = f"0.1 * {edit.text(call)}"
    edit.replace(call, f"({scaled}).requires_grad_()" if is_a_leaf else scaled)
