"""Patches for `missing-nonlinearity`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.data.trace import Op
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import called_name


def assign(ops: list[Op], edit: Editor) -> None:
    for op in {each.place.site: each for each in ops}.values():
        call = edit.call(op.place.site)
        operand = of_type(edit.operand(call) if op.place.direct else need(call.args)[0], ast.Name)
        edit.replace(of_type(edit.statement(call), ast.Expr), f"{operand.id} = {edit.text(call)}")


def add_activations(facts: Facts, layers: list[Op], edit: Editor) -> None:
    for op in layers[:-1]:
        need(not any(user.name == "batch_norm" for user in facts.flow.within_two(op.id)))
        if op.place.is_through("Sequential"):
            holder = edit.code.parent(call := edit.layer(op))
            need(isinstance(holder, ast.List) or called_name(holder) == "Sequential")
            need(call is not edit.definitions.layer(layers[-1].place.module))
            edit.insert_item_after(call, edit.spelled("torch.nn.ReLU", call) + "()")
        else:
            need(op.place.site != layers[-1].place.site and not op.place.direct)
            edit.append(edit.call(op.place.site), ".relu()")
