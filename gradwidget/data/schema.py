"""Everything that a report holds, as plain data. This is the saved format: add fields with defaults, change none."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from gradwidget.data.finding import Finding, Location
from gradwidget.data.wording import Subject

SCHEMA = 1

# Strict JSON has no NaN or infinity. None: there was nothing to measure.
Reading = float | Literal["nan", "inf"] | None
Status = Literal["ok", "none", "zero", "non-finite", "frozen"]
NodeKind = Literal["op", "parameter", "input", "loss"]
Flow = Literal["flows", "zero", "non-finite", "unreached", "unmeasured"]
Mark = Literal["cut", "freed", "overwritten"]
Level = Literal["healthy", "unknown", "warning", "error"]  # unknown: it did not learn, or too little was observed
Area = Literal["gradients", "update", "learning", "data", "validation"]
AREAS: tuple[Area, ...] = get_args(Area)


@dataclass(frozen=True)
class Verdict:
    level: Level
    text: str
    doubt: str = ""  # why the run would not be called healthy even with no findings
    note: str = ""  # where no fault was found, and yet the loss shows no learning: what to try


@dataclass(frozen=True)
class Check:
    """What the verdict knows of one area."""

    area: Area
    state: Literal["passed", "failed", "not checked"]
    text: str


@dataclass(frozen=True)
class Experiment:
    name: str
    text: str  # its result


@dataclass(frozen=True)
class CellSummary:
    """A cell that trained or raised, where the command ran a whole notebook."""

    name: str
    level: Level
    steps: int
    learning: str  # how its loss went
    codes: tuple[str, ...] = ()
    raised: str | None = None  # the type of its exception
    may_raise: bool = False


@dataclass(frozen=True)
class Histogram:
    """Sizes of a gradient's non-zero entries: `counts[i]` of them lie in the decade from 10 ** (lowest + i)."""

    lowest: int
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Parameter:
    """A parameter, or another leaf tensor that wants a gradient."""

    name: str
    shape: tuple[int, ...]
    status: Status
    reason: str | None = None  # why the status is not ok
    grad_norm: float | None = None  # None also where it is not finite
    module: str = ""  # the name of the module that owns it; empty for a bare tensor
    dtype: str = ""
    device: str = ""
    optimizer: str | None = None
    zero_share: float | None = None  # of the gradient's entries
    weight_norm: float | None = None
    update_ratio: float | None = None  # norm of one optimizer step over the norm of the weight
    sharded: bool = False  # the norms are of this rank's shard alone
    order: int | None = None  # rank of its first use in the forward pass; None if never used
    history: tuple[Reading, ...] = ()  # gradient norm at each of `History.steps`; empty if it never had one
    histogram: Histogram | None = None
    step: int | None = None  # of `grad_norm`
    detail_step: int | None = None  # of `zero_share`, `update_ratio` and `histogram`
    other_names: tuple[str, ...] = ()  # where several modules share it
    is_weight: bool = True  # False for an input that wants a gradient
    origin: Literal["", "loaded", "fresh"] = ""  # known only in a run that loads weights


@dataclass(frozen=True)
class Node:
    """A node of the backward graph, or an operation on the part that fell off it."""

    id: int  # unique in the report
    kind: NodeKind
    op: str  # "AddmmBackward0" or "AccumulateGrad"; off the graph, the function: "detach", "linear"
    name: str = ""  # the user's name for the tensor; for a parameter, its `Parameter.name`
    module: str = ""  # the innermost module that it ran in, as a key of `Graph.modules`
    location: int | None = None  # index into `Graph.locations`
    shape: tuple[int, ...] | None = None
    flow: Flow = "unmeasured"
    grad_norm: float | None = None  # of the gradient that arrives here
    saved: tuple[str, ...] = ()  # what it keeps for backward, such as "mat1 (16, 32)"
    mark: Mark | None = None


@dataclass(frozen=True)
class Graph:
    """The graph of one backward call, or of a forward pass that had none."""

    title: str
    nodes: tuple[Node, ...]  # in forward order
    edges: tuple[tuple[int, int], ...]  # (made, used) node ids: gradient flows against them
    modules: dict[str, str] = field(default_factory=dict)  # name -> class, with every dotted ancestor
    locations: tuple[Location, ...] = ()
    omitted: int = 0  # nodes left out of a very large graph


@dataclass(frozen=True)
class Term:
    """One of the terms that a loss is the sum of."""

    loss: str
    name: str
    location: Location | None = None
    trains: tuple[str, ...] = ()  # names of the parameters that its gradient reaches
    cut_from: tuple[str, ...] = ()  # those that it depends on only across a cut
    cut_at: Location | None = None
    unused: tuple[str, ...] = ()  # those of `trains` to which no update applies this gradient
    backward_at: Location | None = None


@dataclass(frozen=True)
class History:
    """The run over time, thinned to a bounded size. Steps count from 1."""

    total_steps: int = 0
    steps: tuple[int, ...] = ()  # where gradient norms were measured
    loss_steps: tuple[int, ...] = ()
    losses: tuple[Reading, ...] = ()
    first_bad_step: int | None = None


@dataclass(frozen=True)
class Curve:
    """One number over the steps. A validation loss is drawn with the loss that has the same `model`."""

    kind: Literal["loss", "validation", "rate"]
    name: str
    steps: tuple[int, ...]
    values: tuple[Reading, ...]
    model: str = ""  # what the loss trains
    chance: float | None = None


@dataclass(frozen=True)
class ReportData:
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the root cause first
    parameters: tuple[Parameter, ...] = ()
    graphs: tuple[Graph, ...] = ()  # one for each backward call in the source; the one with the problem first
    history: History = History()
    gaps: tuple[str, ...] = ()  # what could not be observed
    error: str | None = None  # the exception that ended the cell
    silenced: tuple[str, ...] = ()  # the code of each finding that the user silenced
    changes: str | None = None  # what was fixed and what is new since this cell last ran
    versions: dict[str, str] = field(default_factory=dict)
    subject: Subject = "cell"  # what was watched
    terms: tuple[Term, ...] = ()
    checks: tuple[Check, ...] = ()
    cells: tuple[CellSummary, ...] = ()
    curves: tuple[Curve, ...] = ()
    experiments: tuple[Experiment, ...] = ()


@dataclass(frozen=True)
class Progress:
    """A cell that is still running, for the live monitor. Never saved."""

    step: int
    loss: float | None
    grad_norm: float | None
    findings: tuple[Finding, ...]
