"""What the run was told to do, and where its weights came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from gradwidget.data.trace import Place

Origin = Literal["", "loaded", "fresh"]
Role = Literal[
    "rate",
    "warm-up",
    "planned steps",
    "schedule interval",
    "pretrained",
    "dtype",
    "frozen adapter",
    "frozen head",
    "reentrant",
    "batches",
    "length limit",
]


class Setting(NamedTuple):
    """An argument of a library's, as one of its objects holds it. Its role is what it means to the rules."""

    role: Role
    call: str  # the function or class that takes it
    name: str
    value: float | str | bool | None = None
    better: str = ""  # the code of a value that undoes its effect, where there is just one
    since: int = 0  # the first iteration under it


class Load(NamedTuple):
    """A call of `load_state_dict`."""

    id: int
    place: Place
    module: int
    given: int  # keys
    matched: int
    remedy: tuple[Literal["remove", "add", "enter"], str] | None  # a prefix, or a key, with which most would match


class StaleCheckpoint(NamedTuple):
    """A `state_dict` that was loaded or saved after the weights that it shares its memory with had moved on."""

    taken: Place
    used: Place
    steps: int


@dataclass(slots=True)
class Scheduler:
    """A learning-rate scheduler. Its lengths are in calls of its `step`, where it holds them."""

    optimizer: int
    made: Place | None
    stepped: Place | None = None
    calls: int = 0
    first_step: int = 0  # the steps of the run when it was first seen
    rate: float = 0  # the one that it works from
    warm_up: int | None = None
    length: int | None = None
