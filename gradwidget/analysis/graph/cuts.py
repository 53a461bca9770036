"""Finds where the way from a loss back to its leaves is broken, and picks the break that matters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gradwidget.analysis.graph.dataflow import Dataflow
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, GradModeChange, Op, Site
from gradwidget.source.calls import called_name
from gradwidget.source.code import Code
from gradwidget.source.guesses import Guesses
from gradwidget.source.routes import Routes

# "constant": a gradient that was made with create_graph and still has no graph. "update": `w = w - lr * w.grad`.
Kind = Literal["grad-mode", "detached", "discrete", "gradient", "constant", "update"]
_WRAPPERS = {"Parameter", "Variable"}


@dataclass
class Cut:
    """All the operations that one line of the user's cut."""

    kind: Kind
    site: Site | None
    op: Op  # the last of them
    ops: list[int] = field(default_factory=list)
    mask: int = 0
    carries_values: bool = False  # not merely an index or a mask
    switch: GradModeChange | None = None


@dataclass
class BlockedGradient:
    """A cut that is a bug."""

    cut: Cut
    effect: Literal["fatal", "silent", "term", "part"]  # the last two: a term is dead, or dead to these leaves
    leaves: list[int]
    backward: BackwardPass | None
    others: list[Cut] = field(default_factory=list)  # further cuts between the same leaves and the loss
    forced: Op | None = None  # where requires_grad was switched back on after the cut
    term: Op | None = None
    iteration: int | None = None  # where it began only part of the way through
    intended: bool = False


class Cuts:
    def __init__(self, code: Code, routes: Routes, flow: Dataflow, guess: Guesses) -> None:
        self._code, self._routes, self._flow, self._guess = code, routes, flow, guess

    def between(self, roots: Iterable[int], mask: int, nearest_only: bool = False) -> list[Cut]:
        """The cuts that keep the gradient of `roots` from the leaves in `mask`, likeliest culprit first."""
        roots = list(roots)
        by_value = {op.id for op in self._search(roots, mask, nearest_only, values_only=True)}
        found: dict[tuple[Kind, Site | None], Cut] = {}
        path = self._search(roots, mask, nearest_only, values_only=False)
        on_path = {op.id for op in path}
        for op in path:
            if dropped := self._flow.cut.get(op.id, 0) & mask:
                blamed = op if op.id in by_value else self._discrete_after(op, on_path)
                kind, site = self._classify(blamed)
                cut = found.setdefault((kind, site), Cut(kind, site, blamed, switch=blamed.switch))
                cut.op = max(cut.op, blamed)
                cut.ops.append(blamed.id)
                cut.mask |= dropped
                cut.carries_values |= op.id in by_value

        def rank(cut: Cut) -> tuple[bool, int, bool, int]:
            is_a_target = len(found) > 1 and self.places_in_a_loss(cut) == {1}
            return not cut.carries_values, -cut.mask.bit_count(), is_a_target, -cut.op.id

        return sorted(found.values(), key=rank)

    def places_in_a_loss(self, cut: Cut) -> set[int]:
        """As which arguments of loss functions its values arrive in that pass: 0 for a prediction, 1 for a target."""
        backward = self._flow.pass_after(cut.op.id)
        end = backward.id if backward else math.inf
        later = [cut.op, *self._flow.downstream([cut.op.id], lambda op: not is_a(op.name, "loss"), end)]
        keys = {op.id for op in later}
        return {at for op in later if is_a(op.name, "loss") for at, key in enumerate(op.inputs) if key in keys}

    def forced_flag(self, cut: Cut, roots: Iterable[int]) -> Op | None:
        """A new leaf between the cut and the loss, which hides the error and mends nothing."""
        path = self._flow.upstream(roots, lambda op: op.id >= cut.op.id and bool(self._flow.depends(op.id)))
        flagged = (
            op for op in path if op.leaf is not None and op.requires_grad and not op.writes and op.name != "alias"
        )
        return max((op for op in flagged if self._flow.lost[op.id] & cut.mask), default=None)

    def site_of(self, switch: GradModeChange) -> Site | None:
        return self._code.decorator(switch.decorated) if switch.decorated else switch.place.site

    def _search(self, roots: list[int], mask: int, nearest_only: bool, values_only: bool) -> list[Op]:
        flow = self._flow

        def enter(op: Op) -> bool:
            if values_only and op.value_kind in ("int", "bool"):
                return False
            return bool(flow.lost[op.id] & mask) and not (nearest_only and flow.live[op.id])

        return list(flow.upstream([key for key in roots if key in flow.lost], enter))

    def _discrete_after(self, op: Op, on_path: set[int]) -> Op:
        """In `x.detach().argmax()`, taking out the `detach` would mend nothing."""
        current = op
        while is_a(op.name, "cut") and current.value_kind == "float":
            users = [key for key in self._flow.users.get(current.id, ()) if key in on_path]
            if len(users) != 1:
                return op
            current = self._flow.ops[users[0]]
        return current if current.value_kind in ("int", "bool") else op

    def _classify(self, op: Op) -> tuple[Kind, Site | None]:
        site, switch = op.place.site, op.switch
        if op.name == "gradient":
            earlier = self._flow.pass_before(op.id)
            return "constant" if earlier and earlier.creates_graph else "gradient", site
        if op.name == "grad":
            earlier = self._flow.pass_before(op.id)
            return "gradient", earlier.place.site if earlier else site
        if op.place.is_through("sample"):
            return "discrete", site
        if op.name == "rewrap":
            return "detached", self.wrapping_site(op)
        if op.writes and op.leaf is not None and op.name == "copy_":
            return "detached", site
        if switch and op.value_kind not in ("int", "bool"):
            if op.id in self._flow.from_gradient and not op.writes:
                return "update", site
            return "grad-mode", self.site_of(switch)
        if is_a(op.name, "step function") or op.value_kind in ("int", "bool"):
            return "discrete", site
        keeps_numbers = is_a(op.name, "cut") or op.name == "alias" or op.value_kind in ("number", "array")
        return "detached" if keeps_numbers else "discrete", site

    def wrapping_site(self, op: Op) -> Site | None:
        """`nn.Parameter(t)` and `Variable(t)` run unseen: we meet their result only at its first use."""
        start = self._code.node_at(op.place.site) if op.place.site else None
        nodes = self._routes.walk(start, op.place.stack) if start else ()
        for node, _ in nodes:
            if called_name(node) in _WRAPPERS:
                return self._code.site(node)
        source = self._flow.ops[op.inputs[0]].place.site
        made = self._code.node_at(source) if source else None
        if made and called_name(around := self._code.parent(made) or made) in _WRAPPERS:
            return self._code.site(around)
        return (self._guess.call_after(made, _WRAPPERS) if made else None) or op.place.site
