"""Which leaves each value depends on, through the graph and across its cuts. Sets of leaves are bit masks."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from gradwidget.analysis.graph.walk import walk
from gradwidget.data.operations import is_a
from gradwidget.data.trace import BackwardPass, Op, Trace
from gradwidget.source.calls import called_name
from gradwidget.source.code import Code, Node
from gradwidget.source.routes import Routes, Stack

TENSORS = ("float", "complex", "int", "bool")
MOST_ROUTES = 100  # lines at which values leave torch; each is tried against every line at which numbers come in
MOST_EXITS = 8  # of one line: a loop's exits all come from the same leaves, so the latest few speak for the rest
MOST_GRAPHS = 16  # that are remembered; most rules ask about the same few losses


class Dataflow:
    def __init__(self, trace: Trace, code: Code, routes: Routes) -> None:
        self.ops, self._trace, self._code, self._routes = trace.ops, trace, code, routes
        self._keys = list(trace.leaves)
        self._bits = {key: 1 << number for number, key in enumerate(self._keys)}
        self.live: dict[int, int] = {}  # leaves that a gradient could reach from this value
        self.lost: dict[int, int] = {}  # leaves that it depends on across a cut
        self.cut: dict[int, int] = {}  # the leaves that this operation cut off
        self.from_gradient: set[int] = set()
        self.inferred: set[int] = set()  # operations with an input that only the source text suggests
        self.inputs: dict[int, tuple[int, ...]] = {}
        self._masks: dict[tuple[int, int], int] = {}  # every step has the same ones
        self._exits: dict[Stack, list[int]] = {}
        self._ways_in: dict[
            tuple[Stack, bool], tuple[int, list[list[int]]]
        ] = {}  # exits tried, and those that lead here
        self._graphs: dict[frozenset[int], list[Op]] = {}
        self._pass_ids = [each.id for each in trace.passes]
        for op in trace.ops.values():
            self._follow(op)

    def mask(self, leaves: Iterable[int]) -> int:
        return sum(self._bits.get(key, 0) for key in set(leaves))

    def leaves(self, mask: int) -> list[int]:
        return [self._keys[number] for number, bit in enumerate(bin(mask)[:1:-1]) if bit == "1"]

    def depends(self, op: int) -> int:
        return self.live[op] | self.lost[op]

    def upstream(self, starts: Iterable[int], enter: Callable[[Op], bool] = lambda op: True) -> Iterator[Op]:
        """The starts and their ancestors, going only through those that `enter` accepts."""
        ops, inputs = self.ops, self.inputs
        found = walk((key for key in starts if key in ops), lambda at: [key for key in inputs[at] if enter(ops[key])])
        return map(ops.__getitem__, found)

    def takers(self, op: Op) -> list[Op]:
        """What computes with a value, behind any views, casts and dropout."""

        def hands_on(each: Op) -> bool:
            return is_a(each.name, "view", "cast", "dropout", "handle")

        return [each for each in self.downstream([op.id], hands_on) if not hands_on(each)]

    def downstream(self, starts: Iterable[int], leave: Callable[[Op], bool], before: float = math.inf) -> Iterator[Op]:
        """What is made from the starts before a moment, going on only from those that `leave` accepts."""
        first = set(starts)

        def users(at: int) -> list[int]:
            return [key for key in self.users.get(at, ()) if key < before] if at in first or leave(self.ops[at]) else []

        return (self.ops[key] for key in walk(first, users) if key not in first)

    def operands(self, op: Op | None) -> list[Op]:
        return [self.ops[key] for key in op.inputs if key in self.ops] if op else []

    def in_graph(self, starts: Iterable[int]) -> list[Op]:
        """The values that the graph of these is made of, in forward order."""
        if (ends := frozenset(starts)) not in self._graphs:
            if len(self._graphs) == MOST_GRAPHS:
                self._graphs.clear()
            found = self.upstream(ends, lambda op: (op.requires_grad or op.in_custom_function) and op.leaf is None)
            self._graphs[ends] = sorted(op for op in found if op.leaf is None)
        return self._graphs[ends].copy()

    @cached_property
    def users(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for key, inputs in self.inputs.items():
            for source in inputs:
                found.setdefault(source, []).append(key)
        return found

    def asked_by(self, backward: BackwardPass) -> list[Op]:
        """The `inputs` of `autograd.grad`, as far as they are in the log."""
        return [self.ops[each.op] for each in backward.asked if each.op is not None and each.op in self.ops]

    def is_second_derivative(self, backward: BackwardPass) -> bool:
        """Whether `autograd.grad` differentiates a gradient by the tensor that it was first taken by."""
        sources = self.upstream(backward.roots, lambda op: op.leaf is None)
        earlier = (self.pass_before(op.id) for op in sources if op.name == "gradient")
        asked = {each.op for each in backward.asked}
        return any(each and each.creates_graph and asked & {other.op for other in each.asked} for each in earlier)

    def within_two(self, op: int) -> list[Op]:
        """What is made from a value, directly or with one operation between."""
        direct = self.users.get(op, [])
        return [
            self.ops[key] for key in (*direct, *(second for first in direct for second in self.users.get(first, ())))
        ]

    def pass_before(self, moment: int) -> BackwardPass | None:
        at = bisect.bisect_left(self._pass_ids, moment)
        return self._trace.passes[at - 1] if at else None

    def pass_after(self, moment: int) -> BackwardPass | None:
        at = bisect.bisect_left(self._pass_ids, moment)
        return self._trace.passes[at] if at < len(self._pass_ids) else None

    def iteration_of(self, moment: int) -> int:
        """Work belongs to the iteration of the backward pass that follows it."""
        following = self.pass_after(moment)
        return following.iteration if following else self._trace.iterations + 1

    def producer(self, seq: int) -> Op | None:
        """The operation that made the graph node with this number."""
        starts, makers = self._makers
        at = bisect.bisect_right(starts, seq) - 1
        return makers[at] if at >= 0 and seq < makers[at].seqs[1] else None

    @cached_property
    def _makers(self) -> tuple[list[int], list[Op]]:
        makers = {op.seqs[0]: op for op in reversed(list(self.ops.values())) if op.seqs[1] > op.seqs[0]}
        starts = sorted(makers)
        return starts, [makers[start] for start in starts]

    def _follow(self, op: Op) -> None:
        live, lost = self.live, self.lost
        inputs = tuple([key for key in op.inputs if key in live])
        if self._exits and (op.from_python or op.name == "input") and (reentries := self._reentries(op)):
            inputs += reentries
            self.inferred.add(op.id)
        if op.name == "grad":  # it is the last loss that a `.grad` depends on, not the tensor that it sits on
            earlier = self.pass_before(op.id) if op.value_kind != "nothing" else None
            inputs = tuple(key for key in earlier.roots if key in live) if earlier else ()
        self.inputs[op.id] = op.inputs if inputs == op.inputs else inputs
        live_in = lost_in = 0
        from_gradient = op.name in ("grad", "gradient") and op.value_kind != "nothing"
        for key in inputs:
            live_in, lost_in = _union(live_in, live[key]), _union(lost_in, lost[key])
            from_gradient = from_gradient or (key in self.from_gradient and self.ops[key].leaf is None)
        if from_gradient:
            self.from_gradient.add(op.id)

        if op.leaf is not None:
            own = self._bits.get(op.leaf, 0)
            kept = own if op.requires_grad else 0
            live_in, lost_in = live_in & ~own, 0 if from_gradient and op.writes else lost_in & ~own
        elif (
            op.in_custom_function
            or (op.requires_grad and not is_a(op.name, "step function"))
            or (op.requires_grad and op.name == "grad")
        ):
            kept = live_in | self.mask(op.unseen_leaves) if op.unseen_leaves else live_in
        else:
            kept = 0
            live_in = 0 if op.name == "requires_grad_" or op.value_kind == "nothing" else live_in  # frozen, not cut
        dropped = live_in & ~kept
        kept = self._masks.setdefault((kept.bit_length(), kept), kept)  # all powers of two share 61 hashes
        live[op.id], lost[op.id] = kept, _union(lost_in, dropped)
        if dropped:
            self.cut[op.id] = dropped
        if op.value_kind in ("number", "array") and op.name != "__bool__" and (kept or lost[op.id]) and op.place.stack:
            self._exits.setdefault(op.place.stack, []).append(op.id)

    def _reentries(self, op: Op) -> tuple[int, ...]:
        """Values that left torch earlier, and that the user's variables can have brought to this operation."""
        sink, found = op.place.stack, []
        tried, connected = self._ways_in.get((sink, op.from_python), (0, []))
        for stack in itertools.islice(self._exits, tried, MOST_ROUTES):
            is_possible = op.from_python or self._find_constructor(stack, sink)
            if is_possible and self._routes.between(stack, sink, self._is_tensor) is not None:
                connected.append(self._exits[stack])
        self._ways_in[sink, op.from_python] = (len(self._exits), connected)
        for exits in connected:
            found += [key for key in exits[-MOST_EXITS:] if self.iteration_of(key) == self.iteration_of(exits[-1])]
        return tuple(key for key in found if key not in op.inputs)

    def _find_constructor(self, source: Stack, sink: Stack) -> bool:
        """`torch.Tensor(numbers)` and its typed kin run unseen: we meet their result only at its first use."""
        start, end = (self._code.node_at(stack[0]) if stack else None for stack in (source, sink))
        around = (start, *self._code.ancestors(start)) if start else ()
        before = self._routes.sources(end, sink, self._is_tensor) if end else {}
        return any(called_name(node).endswith("Tensor") for node in (*around, *before) if node)

    @cached_property
    def _is_tensor(self) -> Callable[[Node], bool]:
        """A route through an expression that made a tensor is a route through the trace, which knows better."""
        sites = {op.place.site for op in self.ops.values() if op.value_kind in TENSORS and op.name != "input"}
        sites -= {op.place.site for op in self.ops.values() if op.value_kind in ("number", "array")}
        return frozenset(self._code.node_at(site) for site in sites if site).__contains__


def _union(first: int, second: int) -> int:
    """Hands back one of the two where it can: with thousands of leaves, a mask takes kilobytes."""
    if not first or not second or first is second:
        return first or second
    both = first | second
    return first if both == first else second if both == second else both
