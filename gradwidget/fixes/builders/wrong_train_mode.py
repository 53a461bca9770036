"""Patches for `wrong-train-mode`."""

import ast

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import is_a
from gradwidget.data.trace import EvalCall, Op
from gradwidget.fixes.editor import Editor, need
from gradwidget.source.routes import parameters_of


def follow_the_module(ops: list[Op], edit: Editor) -> None:
    for op in ops:
        scope = edit.code.scope(call := edit.call(op.place.site))
        need(parameters_of(scope)[:1] == ["self"])
        if is_a(op.name, "dropout"):
            edit.add_argument(call, "training=self.training")
        else:
            share = need(edit.argument(call, "dropout_p", 4))
            edit.rewrite(share, "{} if self.training else 0.0", share)


def train_again(name: str, call: EvalCall, op: Op, edit: Editor) -> None:
    evaluating, training = need(edit.frames.side_by_side(call.place.stack, op.place.stack))
    need(evaluating is not training)
    edit.insert_before(training, f"{edit.name(name, op.place.stack, training)}.train()")


def score_in_eval(facts: Facts, ops: list[Op], edit: Editor) -> None:
    for op in ops:
        switch = need(op.switch)
        need(switch.decorated is None)
        block = need(
            next(
                (each for each in edit.code.ancestors(edit.node(switch.place.site)) if isinstance(each, ast.With)), None
            )
        )
        name = edit.name(facts.names.module(op.place.model), op.place.stack, block)
        edit.insert_before(block, f"{name}.eval()")
        if facts.flow.iteration_of(op.id) <= facts.trace.iterations or edit.frames.loops(switch.place.stack):
            need(not any(isinstance(each, (ast.Return, ast.Yield)) for each in ast.walk(block)))
            edit.insert_after(block, f"{name}.train()")
