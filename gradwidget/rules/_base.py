"""What a rule is, what it is given, and what it returns."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from textwrap import dedent
from typing import Literal, NamedTuple

from gradwidget.analysis import errors as errors
from gradwidget.analysis.errors import Message
from gradwidget.analysis.facts import Facts as Facts
from gradwidget.data.finding import Picture, RateCurve, Severity
from gradwidget.data.schema import Area, Mark
from gradwidget.data.trace import BackwardPass, Site
from gradwidget.fixes.engine import Repair as Repair

Group = Literal[
    "no_graph",
    "graph_lifetime",
    "autograd_api",
    "mismatch",
    "numerics",
    "training",
    "update",
    "loss",
    "model",
    "data",
    "validation",
    "weights",
]
Related = tuple[Site | None, str]


class Stage(IntEnum):
    """Where in a training step the cause lies. An earlier stage explains the later ones, so it is reported first."""

    SETUP = auto()
    GRAPH = auto()
    LOOP = auto()
    OPTIMIZER = auto()
    DATA = auto()
    MODEL = auto()
    LOSS = auto()
    INPUT_SCALE = auto()
    RATE = auto()
    GROWTH = auto()
    NUMBERS = auto()
    COVERAGE = auto()
    PROGRESS = auto()
    VALIDATION = auto()
    SIDE_EFFECTS = auto()
    UNEXPLAINED = auto()


_OF_THE_UPDATE = ("learning-rate-too-low", "weights-not-updated", "reset-every-step")


class Spot(NamedTuple):
    """Where in the graph a finding happened."""

    backward: BackwardPass | None = None
    nodes: Sequence[int] = ()
    ops: Sequence[int] = ()
    leaves: Sequence[int] = ()
    mark: Mark | None = None


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """A finding before it is tied to source text and graph. The severity "error" means: this is why the cell raised."""

    title: str
    details: str  # what happened in this run
    fix: str
    patch: Repair | None = None  # makes the edits; it is called only if the finding is shown
    site: Site | None = None
    label: str = ""
    related: Sequence[Related] = ()
    severity: Severity = "warning"
    symptom: str = ""  # for a warning; an error's symptom is the exception
    not_a_fix: str = ""
    step: int | None = None
    leaves: Sequence[int] = ()
    reason: str = ""  # shown beside those leaves in the table, where no later finding may then claim them
    stage: Stage | None = None  # where the evidence puts it before findings that its rule would otherwise follow
    concerns: Collection[int] = ()  # further leaves that it has to do with, for telling causes from consequences
    picture: Picture | None = None
    spot: Spot = field(default_factory=Spot)
    rate_curve: RateCurve | None = None
    rests_on_a_gap: bool = False  # it goes by a connection that the log lacks, and a hidden index would look the same
    may_start_later: bool = False  # what it finds missing may yet come, since the run was cut short

    @property
    def sites(self) -> list[Site]:
        return [site for site in (self.site, *(site for site, _ in self.related)) if site]

    def adding(self, details: str = "", *related: Related, fix: str = "") -> "Diagnosis":
        return replace(self, details=self.details + details, related=[*self.related, *related], fix=self.fix + fix)


Diagnoses = Iterator[Diagnosis]


@dataclass(frozen=True, kw_only=True)
class Rule:
    code: str
    group: Group
    stage: Stage
    check: Callable[[Facts], Diagnoses]
    summary: str  # the cause in one general sentence
    why: str
    rule_of_thumb: str
    example: str  # a diff from a broken program to the repaired one, which the tests run with `torch` and `nn`
    messages: Sequence[Message] = ()  # PyTorch's errors that it can be the cause of
    causes: Sequence[str] = ()  # codes that follow from it, where they concern the same leaves or lines
    blames_a_layer: bool = False  # the operation at its `spot` is the cause, so that layer's line is the one to change
    is_a_symptom: bool = False  # people search for it by name, so it stays in the report as a note after its cause
    measures: Sequence[str] = ()  # operations whose operands get `Statistics`, in the first calls of each line
    arguments: str = ""  # for `%%gradcheck`, in the example

    @property
    def area(self) -> Area:
        if self.group in ("data", "validation"):
            return self.group
        if (
            self.stage in (Stage.LOOP, Stage.OPTIMIZER, Stage.RATE)
            or self.code in _OF_THE_UPDATE
            or self.group == "weights"
        ):
            return "update"
        return "learning" if self.group in ("loss", "model", "update") else "gradients"

    def program(self, repaired: bool) -> str:
        lines = dedent(self.example).strip("\n").split("\n")
        return "\n".join(line[2:] for line in lines if not line.startswith("-" if repaired else "+"))


def raised_at(facts: Facts, label: str = "raised here") -> Related:
    return facts.failure.place.site if facts.failure else None, label


def as_stall_of_ddp(facts: Facts, diagnosis: Diagnosis, fix: str = "") -> Diagnosis:
    """A starved parameter as the cause of DistributedDataParallel's error, if the cell raised that."""
    if facts.error is not errors.UNFINISHED_REDUCTION:
        return diagnosis
    why = " DistributedDataParallel waits for every parameter's gradient, so the next step fails."
    return replace(diagnosis, severity="error").adding(why, raised_at(facts), fix=fix)


def call_sites(stack: Sequence[Site], label: str = "called from here") -> list[Related]:
    return [(site, label) for site in stack[1:2]]
