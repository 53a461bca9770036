"""The patch for a learning rate that is too high or too low."""

import ast

from gradwidget.fixes.editor import Editor


def set_rate(written: ast.expr, rate: float, weights: list[str], edit: Editor) -> None:
    """The rate was measured from the first weights, so the model must be made anew."""
    edit.replace(written, repr(rate).replace("e-0", "e-"))
    edit.start_afresh(*weights)
