"""Patches for `activation-before-loss`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.kinds import Maker
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import BackwardPass, Op
from gradwidget.fixes.editor import Editor, need


def repair(facts: Facts, backward: BackwardPass, maker: Maker, taker: Op, edit: Editor) -> None:
    op = maker.op
    need(plain_name(op.name) == maker.function)
    # The same line or layer may also be the activation between hidden layers, where it must stay.
    alike = (
        each
        for each in facts.flow.in_graph(backward.roots)
        if (each.name, each.place[:2]) == (op.name, op.place[:2])
        or (each.name == op.name and op.place.direct and each.place.site == op.place.site)
    )
    need(not any(is_a(user.name, "product") for each in alike for user in facts.flow.takers(each)))
    results = (
        each
        for each in facts.timeline.ops
        if (each.name, each.place.site, each.place.module) == (op.name, op.place.site, op.place.module)
    )
    others = {user.name for each in results for user in facts.flow.takers(each)} - {taker.name, "argmax", "max", "topk"}
    if others and maker.function == "sigmoid" and taker.name == "binary_cross_entropy_with_logits":
        # Other lines take the result for a probability, so it is the loss that must change.
        call = edit.call(taker.place.site) if taker.place.direct else edit.layer(taker)
        need(not edit.argument(call, "pos_weight"))
        edit.rename(call, "binary_cross_entropy" if taker.place.direct else "BCELoss")
        return
    need(not others)
    remove(op, edit)


def remove(op: Op, edit: Editor) -> None:
    if not op.place.direct and op.place.is_through("Sequential"):
        edit.remove_item(edit.layer(op))
        return
    call = edit.call(op.place.site)
    need(op.place.direct or op.place.via.lower().startswith(plain_name(op.name)))
    operand, statement = edit.operand(call) if op.place.direct else call.args[0], edit.statement(call)
    if (
        isinstance(statement, ast.Assign)
        and statement.value is call
        and edit.text(statement.targets[0]) == edit.text(operand)
    ):
        edit.delete(statement)
    else:
        edit.replace(call, edit.text(operand))
