"""The batches of a run, sorted into those of training and the rounds of scoring."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from gradwidget.data.batches import Batch, Score, Spread
from gradwidget.data.trace import Place, Site, Trace

FEWEST_SCORED = 16  # rows in a round, for its score to mean something
_LATEST = 10  # training batches that stand for the training loss at one moment


class Round(NamedTuple):
    """The scoring passes that one line makes of one set, between two updates."""

    batches: list[Batch]

    @property
    def first(self) -> Batch:
        return self.batches[0]

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.batches)

    @property
    def known(self) -> int:
        return sum(each.known or 0 for each in self.batches)

    def mean(self, name: str) -> float | None:
        """Of the first score with this name in each batch."""
        scores = [(score.value, each.rows) for each in self.batches if (score := score_of(each, name))]
        return sum(value * rows for value, rows in scores) / sum(rows for _, rows in scores) if scores else None


class Comparison(NamedTuple):
    """One loss on held-out data, beside the same loss in training just before."""

    scored: Round
    score: Score
    held_out: float
    training: float

    @property
    def is_far_worse(self) -> bool:
        """Two losses that are both close to 0 may differ by any factor."""
        return self.held_out > 2 * self.training and self.held_out > 0.25 * (self.score.guess or 0)


class Batches:
    def __init__(self, trace: Trace) -> None:
        self._all, self._earlier = trace.batches, trace.earlier_batches
        self.trained = [each for each in trace.batches if each.is_trained]

    @cached_property
    def training_sets(self) -> list[list[Batch]]:
        """By model and by line."""
        return _grouped(self.trained)

    @cached_property
    def scored_sets(self) -> list[list[Round]]:
        """The last training batch of a run that was cut short has no backward pass, and is no scoring pass."""
        lines = {each.place for each in self.trained}
        sets = _grouped(each for each in self._all if not each.is_trained and each.place not in lines)
        return [[Round([*one]) for _, one in itertools.groupby(each, lambda batch: batch.iteration)] for each in sets]

    @cached_property
    def validations(self) -> list[list[Comparison]]:
        """For each held-out set whose loss is the one that the model is trained on."""
        found = []
        for rounds in self.scored_sets:
            is_held_out = 2 * rounds[-1].known <= rounds[-1].rows >= FEWEST_SCORED
            if is_held_out and (compared := [*filter(None, map(self.compared, rounds))]):
                found.append(compared)
        return found

    @cached_property
    def bad_in_eval_mode(self) -> list[Comparison]:
        """The last round of each set, held out or not, that scores far worse in eval mode than training did."""
        last = (each[-1] for each in self.scored_sets if each[-1].rows >= FEWEST_SCORED)
        found = (self.compared(each) for each in last if each.first.place.in_eval_mode)
        return [each for each in found if each and each.is_far_worse]

    def before(self, scored: Round) -> list[Batch]:
        """The model's training batches up to a round, which may be those of an earlier cell."""
        first = scored.first
        own = [each for each in self._of_model.get(first.model, ()) if each.iteration < first.iteration]
        return own or [each for each in self._earlier if each.model == first.model]

    def sets_of(self, model: int) -> list[list[Batch]]:
        """What it is trained on, in this cell or in an earlier one."""
        return _grouped(each for each in (*self._earlier, *self.trained) if each.model == model)

    def compared(self, scored: Round, name: str = "") -> Comparison | None:
        score = score_of(scored.first, name) if name else scored.first.loss
        training = Round(self.before(scored)[-_LATEST:]).mean(score.name) if score else None
        held_out = scored.mean(score.name) if score else None
        if score is None or training is None or held_out is None or not math.isfinite(training + held_out):
            return None
        return Comparison(scored, score, held_out, training)

    @cached_property
    def _of_model(self) -> dict[int, list[Batch]]:
        found: dict[int, list[Batch]] = {}
        for each in self.trained:
            found.setdefault(each.model, []).append(each)
        return found


def _grouped(batches: Iterable[Batch]) -> list[list[Batch]]:
    found: dict[object, list[Batch]] = {}
    for each in batches:
        found.setdefault((each.model, each.place.stack, each.loader), []).append(each)
    return list(found.values())


def score_of(batch: Batch, name: str) -> Score | None:
    return next((each for each in batch.scores if each.name == name), None)


def pooled(batches: Sequence[Batch]) -> Spread | None:
    found = [each.inputs for each in batches if each.inputs]
    if not found:
        return None
    mean = statistics.fmean(each.mean for each in found)
    variance = statistics.fmean(each.std**2 + (each.mean - mean) ** 2 for each in found)
    every = sorted(value for each in found for value in each.quantiles)
    count = len(found[0].quantiles)
    return Spread(mean, math.sqrt(variance), tuple(every[at * (len(every) - 1) // (count - 1)] for at in range(count)))


def calling_lines(place: Place) -> tuple[Site, ...]:
    """The line that called the model, outside any `forward`, and those that led to it."""
    inside = [at for at, site in enumerate(place.stack) if site.function.endswith(".forward")]
    return place.stack[min(inside[-1] + 1, len(place.stack) - 1) :] if inside else place.stack


def calling_line(place: Place) -> Site | None:
    return next(iter(calling_lines(place)), None)
