"""The outcome of an overfit test, as plain data that shows itself as text, HTML or a figure."""

from __future__ import annotations

import base64
import io
import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gradwidget.data.wording import counted, number
from gradwidget.views import callout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AFTER_SUCCESS = (
    "So this model and this loss can learn. If the full run does not, look at what this test replaced: "
    "the training loop, the learning rate, and how batches of inputs and targets are put together."
)


@dataclass(frozen=True)
class Trial:
    learning_rate: float
    losses: tuple[float, ...]  # before the first step, and after each
    memorised: bool

    def __str__(self) -> str:
        course = (
            f"loss {number(self.losses[0])} to {number(self.losses[-1])} in {counted(len(self.losses) - 1, 'step')}"
        )
        return f"learning rate {self.learning_rate:g}: {course}" + ", memorised" * self.memorised


@dataclass(frozen=True, repr=False)
class OverfitResult:
    samples: int
    trials: tuple[Trial, ...]
    suspects: tuple[str, ...]

    @property
    def memorised(self) -> bool:
        return any(each.memorised for each in self.trials)

    def __bool__(self) -> bool:
        return self.memorised

    def plot(self) -> Figure:
        """The loss curves, as a matplotlib figure that pyplot knows nothing of."""
        from gradwidget.views.plot import NotebookFigure

        figure = NotebookFigure(figsize=(7, 2.8), layout="constrained")
        axes = figure.add_subplot(xlabel="step", ylabel="loss")
        for trial, dashes in zip(self.trials, itertools.cycle(("-", "--", ":"))):  # stuck curves lie on each other
            # matplotlib's axes overflow near the largest floats.
            losses = [loss if abs(loss) < 1e30 else math.nan for loss in trial.losses]
            label = f"{trial.learning_rate:g}" + ", memorised" * trial.memorised
            axes.plot(losses, linestyle=dashes, label=label, marker="o", markevery=[len(losses) - 1])
        drawn = [loss for trial in self.trials for loss in trial.losses if 0 < abs(loss) < 1e30]
        if drawn and min(drawn) > 0 and max(drawn) > 20 * min(drawn):
            axes.set_yscale("log")
        elif drawn and min(drawn) > 0:
            axes.set_ylim(0, 1.1 * max(drawn))  # zoomed in, a stuck loss would look like a falling one
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(title="learning rate", loc="outside right upper", frameon=False)
        return figure

    def __repr__(self) -> str:
        return "\n".join([self._verdict, *self._advice])

    def _repr_html_(self) -> str:
        png = io.BytesIO()
        self.plot().savefig(png, format="png")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        picture = f'<img src="{source}" alt="Loss curves. {". ".join(map(str, self.trials))}.">'
        return callout.render(self._verdict, self._advice, self.memorised) + picture

    @property
    def _verdict(self) -> str:
        if not self.memorised:
            return f"The model did not memorise {self.samples} samples."
        best = min((each for each in self.trials if each.memorised), key=lambda each: len(each.losses))
        steps = counted(len(best.losses) - 1, "step")
        return f"The model memorised {self.samples} samples, in {steps} at learning rate {best.learning_rate:g}."

    @property
    def _advice(self) -> list[str]:
        return [f"{'But' if self else 'Suspect'}: {each}" for each in self.suspects] or [_AFTER_SUCCESS]
