"""Trains one more copy for a few steps under the rules, which name what they find as they do for a cell."""

import sys

import torch

from gradwidget.analysis.learning.course import ENOUGH_STEPS
from gradwidget.data.finding import Finding
from gradwidget.data.options import Options
from gradwidget.experiments.overfitting import isolation
from gradwidget.experiments.overfitting.training import Task, trainable
from gradwidget.session import Run

RATE = 1e-2
# These would be about the test's own loop, and not about the user's model, loss or data.
_OF_THE_LOOP = frozenset(
    {"learning-rate-too-high", "learning-rate-too-low", "not-in-optimizer", "not-learning", "wrong-train-mode"}
)


def findings(task: Task, has_memorised: bool) -> list[Finding]:
    """Of a model that has memorised, one step shows all that is left to say, and only a warning is worth saying."""
    model = isolation.copy_for_training(task.untrained)
    optimizer = torch.optim.Adam(trainable(model), RATE)
    run, error = Run(Options(ignore=_OF_THE_LOOP, subject="block")), None
    run.start(sys._getframe())
    try:
        for _ in range(1 if has_memorised else ENOUGH_STEPS):
            optimizer.zero_grad()
            loss = task.loss(task.output(model))
            loss.backward(inputs=trainable(model))
            optimizer.step()
    except Exception as raised:  # such as that the loss has no graph, for which the rules find the cause
        error = raised
    finally:
        run.stop()
    found = run.finish([{"model": model}], error).findings
    return [each for each in found if each.severity != "note" or not has_memorised][:3]
