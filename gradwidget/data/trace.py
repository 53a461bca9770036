"""What was observed while a cell ran: plain data, no tensors.

Operations and events draw their `id` from one clock, so ids also say what came first. Leaves, modules, optimizers
and storages are referred to by keys of their own. `seq` is autograd's sequence number, which ties a node of the
backward graph to the operation that made it. An iteration is one round of a loop's backward calls; a step is an
update, which may take several iterations.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gradwidget.data.batches import Batch, Loader
from gradwidget.data.gaps import Gap
from gradwidget.data.operations import NUMPY_NAMES, operation
from gradwidget.data.settings import Load, Origin, Scheduler, Setting, StaleCheckpoint
from gradwidget.data.wording import Subject

if TYPE_CHECKING:
    from gradwidget.data.experiments import Outcome

LASTING = 24  # iterations after which a state is no passing one; a GradScaler would have got over an overflow

Shape = tuple[int, ...]
# The first four are tensors; "number" is any Python value, "array" a NumPy one.
ValueKind = Literal["float", "complex", "int", "bool", "number", "array", "nothing"]
Arguments = tuple[tuple[int | str, Any], ...]  # (position or keyword, value) of each scalar, dtype or shape
IndexPart = int | Literal[":", "slice", "...", "tensor", "list"] | None
Index = tuple[IndexPart, ...]  # the argument of `__getitem__`


class Site(NamedTuple):
    """The span of one expression in the user's code."""

    file: str
    line: int
    end_line: int
    column: int
    end_column: int
    function: str
    guessed: bool = False  # the run does not show it: it was picked from the source text


class Place(NamedTuple):
    """Where the program stood."""

    stack: tuple[Site, ...] = ()  # the user's frames, innermost first
    module: int | None = None  # the innermost module being called
    via: str = ""  # the library function that the user's line called, as "Module.state_dict"; empty if none
    calls: tuple[tuple[int, bool], ...] = ()  # each module being called and its `training` flag, innermost first

    @property
    def site(self) -> Site | None:
        return self.stack[0] if self.stack else None

    def is_through(self, *names: str) -> bool:
        """Whether the library function that the user's line called has one of these names, or its class has."""
        return not set(names).isdisjoint(self.via.split("."))

    @property
    def loads(self) -> bool:
        """Whether a `DataLoader` ran it."""
        return "DataLoader" in self.via

    @property
    def model(self) -> int:
        """The outermost module that was running."""
        return self.calls[-1][0]

    @property
    def clips(self) -> bool:
        return self.is_through("clip_grad_norm_", "clip_grad_value_", "clip_grad_norm", "clip_grads_with_norm_")

    @property
    def in_eval_mode(self) -> bool:
        return bool(self.calls) and not self.calls[0][1]

    @property
    def direct(self) -> bool:
        return bool(self.stack) and not self.via


class GradModeChange(NamedTuple):
    """What turned grad mode off."""

    kind: Literal["no_grad", "set_grad_enabled", "inference_mode", "function", "earlier"]
    place: Place = Place()
    decorated: Site | None = None  # the function's first line, where the switch is a decorator
    seq: int = 0


class Op(NamedTuple):
    """One value, as one operation left it. An operation with several results has one of these for each.

    Names that are not torch's: "input" (first seen), "rewrap" (a new tensor over known memory), "alias" (changed
    through another view), "apply" (a custom Function's result) and "gradient" (a result of `autograd.grad`).
    """

    id: int
    name: str
    place: Place
    inputs: tuple[int, ...]
    requires_grad: bool
    value_kind: ValueKind
    dtype: str  # empty where it is no tensor
    shape: Shape
    storage: int  # 0 where it has none
    leaf: int | None = None
    seqs: tuple[int, int] = (0, 0)  # it made the graph nodes in this half-open range
    writes: bool = False  # it changed an existing tensor
    switch: GradModeChange | None = None  # set where grad mode was off
    in_custom_function: bool = False  # inside the forward of a custom Function that autograd records as a whole
    from_python: bool = False  # Python numbers or NumPy memory went into it
    unseen_leaves: tuple[int, ...] = ()  # for a graph that was built unseen, the leaves that it reaches
    through_data: bool = False  # it is `.data` or a view of it, whose writes autograd's version check does not see
    arguments: Arguments = ()
    written: Region | None = None  # by a write through `.data`

    def argument(self, name: str, default: Any = None) -> Any:
        """A scalar argument, whether it was passed by keyword or by position."""
        given, names = (
            {NUMPY_NAMES.get(key, key): value for key, value in self.arguments},
            operation(self.name).arguments,
        )
        if f"*{name}" in names and name not in given:
            rest = tuple(value for key, value in self.arguments if isinstance(key, int))
            return rest[0] if len(rest) == 1 and isinstance(rest[0], tuple) else rest or default
        return given.get(name, given.get(names.index(name) + 1, default) if name in names else default)


class Statistics(NamedTuple):
    """Of a value that a rule asked about through `Rule.measures`, or of data that met the graph."""

    minimum: float
    maximum: float
    mean: float
    root_mean_square: float
    is_exact: bool  # else they are those of a few thousand evenly spread entries
    entries: Sequence[float] = ()  # some of its rows, one after another; a row runs along the last axis
    columns: int = 1  # entries in each of those rows
    counts: tuple[
        tuple[int, int], ...
    ] = ()  # of the targets of a loss: each class, and how often it stands in them all


class WeightSample(NamedTuple):
    """A few entries of a leaf, the same ones each time, and those of its `.grad` if it has one."""

    weights: Sequence[float]
    gradient: Sequence[float]


class NonFiniteValue(NamedTuple):
    """A value that holds NaN or infinity."""

    value: float
    operands: tuple[float, ...] = ()  # the inputs at that element, where they could be read
    on_purpose: bool = False  # an infinite constant was passed in, as a mask is


class NonFiniteGrad(NamedTuple):
    """A graph node that turned a finite gradient into NaN or infinity."""

    node: int
    value: float
    operands: tuple[float, ...] = ()  # what it had saved, at that element


class Region(NamedTuple):
    """The entries of its storage that a tensor covers."""

    offset: int
    shape: Shape
    strides: Shape


class Saved(NamedTuple):
    """A tensor that a graph node keeps for backward."""

    slot: str
    shape: Shape | None
    storage: int = 0
    state: Literal["kept", "freed", "overwritten"] = "kept"
    region: Region | None = None  # only where something was written through `.data`


class Flow(NamedTuple):
    """Gradient norms at a graph node: what arrived, and what it sent along each edge."""

    arrived: float
    sent: tuple[float | None, ...]


class BackwardGraph(NamedTuple):
    """A backward graph. Nodes are indices into these tuples, and the roots come first."""

    names: tuple[str, ...] = ()
    seqs: tuple[int, ...] = ()  # -1 for a leaf
    edges: tuple[tuple[int, ...], ...] = ()  # towards the leaves; -1 for an input that needs no gradient
    leaves: Mapping[int, int] = {}  # node -> leaf


class Asked(NamedTuple):
    """One of the `inputs` of `autograd.grad`."""

    op: int | None
    in_graph: bool


@dataclass(eq=False, slots=True)
class BackwardPass:
    """One backward pass. Capture fills it in as the numbers arrive; it is final once it is in a Trace."""

    id: int
    place: Place
    iteration: int
    seq: int  # nodes below this number existed when it began
    previous_seq: int = 0  # the same for the pass before it, recorded or not; 0 for the first
    repeats: bool = False  # the pass before it came from the same line
    traced: bool = False  # the operations since the previous pass are in the log
    accumulates: bool = True  # `backward()`, not `autograd.grad`
    retains: bool = False
    creates_graph: bool = False
    own_thread: bool = True
    roots: tuple[int, ...] = ()
    shape: Shape = ()
    loss: float | None = None
    graph: BackwardGraph = field(default=BackwardGraph())
    reached: frozenset[int] = frozenset()  # leaves in its graph, or in a pass nested in it
    asked: tuple[Asked, ...] = ()
    failed: bool = False
    line: int = 0  # stands for the user's stack of lines
    scale: float | None = None  # a GradScaler's factor, which is part of the loss and of every norm here
    before: dict[int, float] = field(default_factory=dict)  # norms of the `.grad`s that were there already
    norms: dict[int, float] = field(default_factory=dict)  # norms of the `.grad`s afterwards
    returned: tuple[float, ...] = ()  # norms of what `autograd.grad` returned
    non_finite_grads: tuple[NonFiniteGrad, ...] = ()
    # The rest is there for a probed or a failed pass only.
    flows: dict[int, Flow] = field(default_factory=dict)
    saved: dict[int, tuple[Saved, ...]] = field(default_factory=dict)
    weights: dict[int, float] = field(default_factory=dict)
    samples: dict[int, WeightSample] = field(default_factory=dict)  # of some of the leaves
    equal_rows: frozenset[int] = frozenset()  # weights whose rows are all equal, as are their gradient's
    # These are there only for a bad loss in a step that was not traced.
    finite: dict[int, bool] = field(default_factory=dict)  # of the results that some node saved
    non_finite_inputs: frozenset[int] = frozenset()  # nodes that saved NaN or infinity in an operand with no graph


class GradientSample(NamedTuple):
    """The norms of the `.grad`s after a backward pass that was not recorded. The fields are a BackwardPass's."""

    id: int
    iteration: int
    line: int
    norms: Mapping[int, float]
    scale: float | None


class Detail(NamedTuple):
    """A closer look at one leaf's gradient, and at the update that went by it."""

    iteration: int
    zero_share: float | None = None
    decades: tuple[int, ...] = ()  # entries in each decade from 10 ** LOWEST_DECADE
    update_ratio: float | None = None


class OptimizerStep(NamedTuple):
    """One `optimizer.step()`; the analysis adds hand-written updates, which have no optimizer."""

    id: int
    place: Place
    iteration: int
    optimizer: int | None
    held: frozenset[int]
    had_grad: frozenset[int]
    seq: int = 0
    step: int = 0
    rates: tuple[float | None, ...] = ()  # the learning rate of each parameter group
    number: int = 0  # of the optimizer; unlike a key, one that never steps in a traced iteration has it too


class Point(NamedTuple):
    """What one line of backward gave to one update."""

    step: int
    iteration: int
    optimizer: int  # as `OptimizerStep.number`
    loss: float  # the mean over the passes, without a GradScaler's factor
    passes: int
    last_loss: float
    rates: tuple[float | None, ...]


class Curve(NamedTuple):
    """The loss of one line of backward over all the updates of one set of weights, traced or not."""

    line: int  # as `BackwardPass.line`
    weights: int  # the same for all the optimizers that start with the same tensor
    updates: int
    first_loss: float
    points: tuple[Point, ...]  # spread evenly over the run
    latest: tuple[Point, ...]  # of each of the last updates
    weight_norm: float | None  # at the end


class ZeroGrad(NamedTuple):
    """Gradients were zeroed, set to None or replaced."""

    id: int
    place: Place
    leaves: frozenset[int]
    optimizer: int | None = None
    replaced: int = 0  # by this value


class EvalCall(NamedTuple):
    """The first time that a line called `eval()` on a module."""

    id: int
    place: Place
    module: int
    iteration: int


class FunctionCall(NamedTuple):
    """One `apply` of a custom autograd Function."""

    id: int
    name: str
    place: Place
    seq: int
    backward: Site | None


class Mismatch(NamedTuple):
    """The verdict of finite differences on a custom Function's backward."""

    call: FunctionCall
    argument: int
    numeric: float
    analytic: float
    surrogate: bool  # the true derivative is zero everywhere, or the backward only scales it


@dataclass(slots=True)
class Leaf:
    """A parameter, or another leaf tensor that wanted a gradient."""

    shape: Shape
    dtype: str
    device: str
    is_parameter: bool
    trainable: bool
    born: int  # when it was first seen
    made: Place | None = None  # where, if that was in view
    born_frozen: bool = False
    frozen: Place | None = None
    name: str = ""
    module: int | None = None
    attribute: str = ""  # its name on that module
    registered: bool = False  # the module's `parameters()` yields it
    rank: int = 0  # its position among its model's parameters
    sharded: bool = False
    origin: Origin = ""  # where that is known
    storage: int = 0
    gone: bool = False  # it had been freed by the end of the cell
    weight_norm: float | None = None
    update_ratio: float | None = None  # after the latest probed pass
    other_names: tuple[str, ...] = ()  # where several modules share it


LOWEST_DECADE = -16


@dataclass(slots=True)
class Module:
    kind: str
    born: int
    from_library: bool  # its class is neither torch's nor the user's
    name: str = ""
    parent: int | None = None
    attribute: str = ""  # its name on the parent
    registered: bool = True  # its parent's `modules()` yields it
    made: Place | None = None  # where, if that was in view
    is_outdated: bool = False  # its class has been defined again since


@dataclass
class Optimizer:
    kind: str
    held: frozenset[int] = frozenset()
    name: str = ""
    made: Place | None = None
    has_state: bool = False  # it keeps something from step to step, such as momentum
    maximizes: bool = False
    is_scheduled: bool = False  # a learning-rate scheduler has been made for it
    has_own_schedule: bool = False  # its rate was set after it was built, or its class may work one out
    groups: tuple[frozenset[int], ...] = ()


class Variable(NamedTuple):
    """A name under which the program keeps a tensor that has a graph behind it, or one from before the cell."""

    name: str
    seq: int  # -1 where it has no graph
    op: int | None = None
    module: int | None = None  # where it is a module's attribute


class GraphContainer(NamedTuple):
    """A container of tensors that each have a graph behind them."""

    name: str
    size: int
    seqs: tuple[int, ...]


class Operand(NamedTuple):
    shape: Shape
    dtype: str
    op: int | None
    is_parameter: bool


class FailedCall(NamedTuple):
    """One of torch's Python functions or layers that raised, with its tensors. A layer's first weight comes last."""

    function: str
    module: int | None
    operands: tuple[Operand, ...]


class Failure(NamedTuple):
    """The exception that ended the cell."""

    kind: str
    message: str
    place: Place
    op: int | None = None  # the operation that raised it
    backward: BackwardPass | None = None  # the pass that raised it
    call: FailedCall | None = None
    raised_by: Literal["torch", "python", "other"] = "torch"  # the second: Python itself, or any compiled code


class Stop(NamedTuple):
    """What happened after `--steps` had ended the code."""

    ran: tuple[Site, ...] = ()  # the user's lines, in order
    refused: tuple[str, ...] = ()  # what they were kept from doing
    in_other_thread: bool = False


class Binding(NamedTuple):
    """What a global name stood for, where that is a module or one of a library's functions or classes."""

    name: str  # as "torch.nn.functional.softmax"
    keywords: tuple[str, ...] = ()  # those that `functools.partial` has filled in


class Source(NamedTuple):
    label: str
    lines: tuple[str, ...]  # as Python compiled them
    shown: tuple[str, ...]  # as the user typed them, from line 1 of the gutter
    offset: int = 0  # gutter number minus Python's line number
    is_as_typed: bool = True  # else IPython has joined lines, and only its own version of the cell can be shown


@dataclass(frozen=True)
class Trace:
    since: int = 0  # this cell's first id; older ones come from earlier watched cells
    first_seq: int = 0
    subject: Subject = "cell"
    stop: Stop | None = None
    watched: bool = True  # False where it was pieced together after the fact
    ops: Mapping[int, Op] = field(default_factory=dict)
    non_finite: Mapping[int, NonFiniteValue] = field(default_factory=dict)
    statistics: Mapping[int, Statistics] = field(default_factory=dict)
    scalars: Mapping[int, float] = field(default_factory=dict)  # the values that are one number
    passes: tuple[BackwardPass, ...] = ()
    optimizer_steps: tuple[OptimizerStep, ...] = ()
    zero_grads: tuple[ZeroGrad, ...] = ()
    eval_calls: tuple[EvalCall, ...] = ()
    switches: tuple[GradModeChange, ...] = ()  # the most recent ones
    still_off: GradModeChange | None = None  # grad mode was off at the end, or where the cell failed
    untraced_starts: tuple[int, ...] = ()  # ids at which a stretch of the run is missing from the log
    calls: tuple[FunctionCall, ...] = ()
    backwards: Mapping[str, Site] = field(default_factory=dict)  # of the failed graph's custom nodes, by node name
    refused: int | None = None  # the value that an optimizer last looked at while it was being built
    mismatches: tuple[Mismatch, ...] = ()
    used_leaves: frozenset[int] = frozenset()  # by this cell
    called_modules: frozenset[int] = frozenset()
    leaves: Mapping[int, Leaf] = field(default_factory=dict)
    modules: Mapping[int, Module] = field(default_factory=dict)
    optimizers: Mapping[int, Optimizer] = field(default_factory=dict)
    variables: tuple[Variable, ...] = ()
    containers: tuple[GraphContainer, ...] = ()
    final: Mapping[int, float] = field(default_factory=dict)  # norms of the `.grad`s at the end
    final_samples: Mapping[int, WeightSample] = field(default_factory=dict)
    batches: tuple[Batch, ...] = ()  # of the forward passes that were looked at, in their order
    earlier_batches: tuple[Batch, ...] = ()  # on which another cell trained a model that this one only scores
    loaders: Mapping[int, Loader] = field(default_factory=dict)
    settings: tuple[Setting, ...] = ()
    schedulers: tuple[Scheduler, ...] = ()
    loads: tuple[Load, ...] = ()
    stale_checkpoints: tuple[StaleCheckpoint, ...] = ()
    iterations: int = 0
    backward_calls: int = 0  # traced or not
    last_step: tuple[int, int] = (0, 0)  # the iteration and the number of the last optimizer step
    first_untraced: int | None = None  # an iteration
    unusual_iterations: tuple[int, ...] = ()  # untraced ones that looked different, and so brought tracing back
    losses: tuple[tuple[int, float], ...] = ()  # by iteration
    first_bad_loss: int | None = None
    curves: tuple[Curve, ...] = ()
    gradient_samples: tuple[GradientSample, ...] = ()
    sampled_steps: Mapping[int, int] = field(default_factory=dict)  # by the iteration that ends each
    details: Mapping[int, Detail] = field(default_factory=dict)  # the latest of each leaf
    raised: Mapping[int, str] = field(default_factory=dict)  # the type of the error of each operation that raised one
    failure: Failure | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    bindings: Mapping[str, Mapping[str, Binding]] = field(default_factory=dict)  # by file; "" for all the cells
    collections: Mapping[str, str] = field(default_factory=dict)  # the variables that are a "list", "tuple" or "dict"
    gaps: tuple[Gap, ...] = ()
    compiled: bool = False  # some of the code ran under torch.compile, out of view
    hides_indexing: bool = False  # as torch 2.3 does
    threaded: bool = False  # some of a forward pass ran in other threads, out of view
    versions: Mapping[str, str] = field(default_factory=dict)
    experiments: list[Outcome] = field(default_factory=list)  # added afterwards, as the analysis gives reasons

    def store(self, path: str | os.PathLike[str]) -> None:
        """For testing rules without running torch. The format is internal, and changes with these classes."""
        Path(path).write_bytes(pickle.dumps(self))

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Trace:
        """As with any pickle, read only a file that you stored yourself."""
        trace: Trace = pickle.loads(Path(path).read_bytes())
        return trace
