"""What the recorder keeps of the batches that went through a model: statistics, and never a sample."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gradwidget.data.trace import Place

BUCKETS = 17  # quantiles of an input, from its least entry to its greatest


class Spread(NamedTuple):
    """Of the floating-point entries that the first layer was given."""

    mean: float
    std: float
    quantiles: tuple[float, ...]


class Labels(NamedTuple):
    """Of a batch with one class for each sample."""

    counts: tuple[tuple[int, int], ...]  # the most frequent classes first
    like_the_next: float  # the share of samples whose class is that of the sample after them
    first: int
    last: int


class Tokens(NamedTuple):
    """Of a batch with a target at each position of its rows of ids."""

    targets: int
    counted: int  # those that the loss does not ignore
    offsets: tuple[float, ...] = ()  # the share of counted targets that equal the input 0, 1, 2 and 3 positions on
    has_mask: bool = False  # the model was given an attention mask; else padding is a run of one id at a row's end
    on_padding: int = 0  # counted targets that lie in the padding, other than the first of a row
    ends_unlearned: bool = False  # every row ends in one id that is no padding, and is never a counted target
    strip: str = ""  # one row: "c" where a target counts, "a" where none does, and "C" or "p" for the same in padding


class Fit(NamedTuple):
    """How predictions that are numbers vary from sample to sample, beside their targets."""

    spread: float  # as a share of that of the targets
    correlation: float


class Score(NamedTuple):
    """A loss of torch's, or a comparison with the labels, which is named "eq"."""

    name: str
    place: Place
    value: float  # the mean for one target, whatever the reduction
    reported: float  # as the call returned it
    guess: float | None = None  # what a constant answer would score
    labels: Labels | None = None
    tokens: Tokens | None = None
    fit: Fit | None = None


@dataclass(slots=True)
class Loader:
    """A `DataLoader`. Those that one line makes again and again are one."""

    made: Place | None
    looped: Place
    is_sequential: bool
    is_shuffled: bool


@dataclass(slots=True)
class Batch:
    """One forward pass. It is a scoring pass unless a backward pass went through it."""

    iteration: int  # backward passes of that iteration have not begun yet
    place: Place  # of the first layer
    model: int  # tells models apart by their first weight
    rows: int
    loader: int | None
    inputs: Spread | None
    is_varied: bool  # its rows are so rich that two samples are never equal by chance
    line: int | None = None  # `BackwardPass.line` of the backward that trained on it
    scores: list[Score] = field(default_factory=list)
    is_whole: bool = True  # else the first layer ran again before any score, as at each step of a sequence
    known: int | None = None  # rows that the model had been trained on; None where that was not checked
    repeated: int = 0  # rows that this round of scoring had met already
    relabelled: int = 0  # known rows that had another label then
    coverage: tuple[float, int] = (0.0, 0)  # the share of the training set that was known, and from how many rows
    trained_rows: int = 0  # different ones so far
    inputs_key: int = 0  # a checksum of the rows, and one of the labels
    labels_key: int = 0
    norm_gap: tuple[float, Place] | None = None  # how far a batch norm's running statistics lie from this batch's

    @property
    def is_trained(self) -> bool:
        return self.line is not None

    @property
    def loss(self) -> Score | None:
        return next((each for each in self.scores if each.name != "eq"), None)
