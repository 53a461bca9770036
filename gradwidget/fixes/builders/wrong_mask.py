"""Patches for the labels that a language model is given."""

import ast

from gradwidget.analysis.learning.batches import calling_line
from gradwidget.analysis.learning.targets import line_of_the_targets
from gradwidget.data.batches import Score
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.source.code import text


def ignore_padding(score: Score, edit: Editor) -> None:
    """Where one call is given both the mask and the labels."""
    call = edit.call(calling_line(score.place))
    mask, labels = (need(edit.argument(call, name)) for name in ("attention_mask", "labels"))
    need(not any(isinstance(each, ast.Call) for each in ast.walk(mask)))
    edit.rewrite(labels, "{}.masked_fill({} == 0, -100)", labels, mask)


def leave_unshifted(score: Score, edit: Editor) -> None:
    """`ids[:, :-1]` and `ids[:, 1:]` in one statement both become `ids`."""
    statement = edit.statement(line_of_the_targets(edit.facts, score))
    cuts = [
        each for each in ast.walk(statement) if isinstance(each, ast.Subscript) and isinstance(each.slice, ast.Tuple)
    ]
    need(sorted(text(of_type(each.slice, ast.Tuple).elts[-1]) for each in cuts) == ["1:", ":-1"])
    need(len({text(each.value) for each in cuts}) == 1)
    for each in cuts:
        edit.replace(each, edit.text(each.value))
