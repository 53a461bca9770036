"""What each experiment showed: plain data, which rules read from `Trace.experiments`."""

import math
from dataclasses import dataclass
from typing import Literal

from gradwidget.data.finding import RateCurve
from gradwidget.data.trace import Op

Name = Literal["later positions", "padding", "swapped inputs", "both modes", "one batch", "learning rates"]


@dataclass(frozen=True)
class Outcome:
    name: Name
    text: str
    backward: int  # the id of the pass whose step was replayed

    @property
    def has_run(self) -> bool:
        return not isinstance(self, LeftOut | Unshifted)


@dataclass(frozen=True)
class LeftOut(Outcome):
    is_over_budget: bool


@dataclass(frozen=True)
class Unshifted(Outcome):
    """Each target is the id that went in at the same position. Seeing that takes no replay."""

    lookup: Op
    loss: Op
    is_causal: bool  # the model is built to read from left to right
    is_scattered: bool  # only some positions count, as in a masked language model


@dataclass(frozen=True)
class Dependence(Outcome):
    """Some positions of an input were changed, which should have left certain outputs alone."""

    first_layer: Op
    loss: Op
    entry: Op | None  # the first operation that lets the change through to them; None where none does
    is_pooled: bool = False  # the change goes through one summary of the whole sequence


@dataclass(frozen=True)
class Swap(Outcome):
    end: Op | None  # the operation after which nothing depends on the input; None where the output does


@dataclass(frozen=True)
class Modes(Outcome):
    """The loss of one training batch, at the end of the run."""

    norm: Op  # the first batch norm
    in_training: float
    in_eval: float


@dataclass(frozen=True)
class Fit(Outcome):
    has_memorised: bool


@dataclass(frozen=True)
class Sweep(Outcome):
    curve: RateCurve
    level: float  # the lower of the first loss and chance; to learn is to get below it
    steps: int
    is_held_out: bool  # the losses are of batches that the copies were not trained on

    def loss(self, rate: float) -> float:
        found = self.curve.losses[self.curve.rates.index(rate)]
        return math.inf if found is None else found
