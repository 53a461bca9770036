"""Patches for `zero-second-derivative`."""

import ast
from functools import partial

from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass
from gradwidget.fixes.editor import Editor, need
from gradwidget.fixes.plan import Plan


def use_tanh(first: BackwardPass, kinks: list[int], edit: Editor) -> None:
    ops = [need(edit.facts.node_op(first, node)) for node in kinks]
    need(all(is_a(op.name, "activation") for op in ops))
    plan = Plan(edit)
    for op in ops:
        if op.place.is_through("forward") or (op.place.module is not None and op.place.is_through("Sequential")):
            layer = edit.layer(op)
            plan.add(layer, partial(edit.replace, layer, f"{edit.spelled('torch.nn.Tanh', layer)}()"))
        else:
            call = edit.call(op.place.site, "relu", "leaky_relu")
            plan.add(call, partial(_call_tanh, edit, call))
    plan.carry_out()


def _call_tanh(edit: Editor, call: ast.Call) -> None:
    edit.replace(call, f"{edit.spelled('torch.tanh', call)}({edit.text(edit.operand(call))})")
