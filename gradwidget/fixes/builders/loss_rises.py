"""Patches for `loss-rises`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.analysis.learning.objectives import Criterion, Objective
from gradwidget.analysis.learning.progress import Training
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.calls import mentions


def descend(facts: Facts, training: Training, edit: Editor) -> None:
    need(training.optimizer is None)
    writes = (
        op for op, leaf in facts.timeline.leaf_writes if leaf in training.held and op.id in facts.flow.from_gradient
    )
    for site in dict.fromkeys(op.place.site for op in writes):
        statement = edit.statement(site)
        if isinstance(statement, ast.AugAssign):
            need(isinstance(statement.op, ast.Add))
            edit.replace(statement, f"{edit.text(statement.target)} -= {edit.text(statement.value)}")
        elif isinstance(statement, ast.Assign):
            _subtract(of_type(statement.value, ast.BinOp), edit)
        else:
            edit.rename(edit.call(site, "add_"), "sub_")
    edit.start_afresh(*map(facts.names.leaf, training.held))


def _subtract(total: ast.BinOp, edit: Editor) -> None:
    need(isinstance(total.op, ast.Add) and not mentions(total.left, "grad"))
    edit.rewrite(total, "{} - {}", total.left, total.right)


def turn_the_sign(objective: Objective, criterion: Criterion, edit: Editor) -> None:
    facts, backward = edit.facts, objective.backward
    root = facts.flow.ops[backward.roots[0]]
    node = edit.expression(root.place.site)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        edit.replace(node, edit.text(node.operand))
    elif backward.place.via == "Tensor.backward":
        need(not backward.scale and len(facts.timeline.by_line) == 1)
        is_named_loss = isinstance(edit.statement(node), ast.Assign) and criterion.sense < 0 and not objective.others
        turned = of_type(edit.statement(node), ast.Assign).value if is_named_loss else edit.operand(backward.place.site)
        edit.replace(turned, f"-{edit.atom(turned)}")
    edit.start_afresh(*map(facts.names.leaf, backward.reached))
