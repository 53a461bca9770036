"""The identity of an axis, which lasts through the operations that move, merge or split it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gradwidget.data.trace import Op, Shape

AxisRole = Literal["batch", "features"]


class Factor(NamedTuple):
    """An axis as it was first seen. After `flatten`, one axis of a tensor is the product of several of these."""

    id: int
    size: int


Axis = tuple[Factor, ...]  # the slowest first; empty for an axis of size 1
Layout = tuple[Axis, ...]


class Regrouping(NamedTuple):
    """A reshape divided some factors into others."""

    op: Op
    before: Axis
    after: Axis


class Factors:
    def __init__(self) -> None:
        self._parents: list[int] = []
        self._roles: dict[int, set[AxisRole]] = {}
        self._regroupings: dict[tuple[Axis, Shape], Regrouping] = {}
        self.regrouping_of: dict[Factor, Regrouping] = {}

    def new(self, size: int, roles: Iterable[AxisRole] = ()) -> Axis:
        if size == 1:
            return ()
        key = len(self._parents)
        self._parents.append(key)
        self._roles[key] = set(roles)
        return (Factor(key, size),)

    def resized(self, axis: Axis, size: int) -> Axis:
        return axis if size == size_of(axis) else self.new(size, self.roles(axis) if len(axis) == 1 else ())

    def roles(self, axis: Axis) -> set[AxisRole]:
        return {role for factor in axis for role in self._roles[self.identity(factor)]}

    def identity(self, factor: Factor) -> int:
        key = factor.id
        while (parent := self._parents[key]) != key:
            key = self._parents[key] = self._parents[parent]
        return key

    def identities(self, *axes: Axis) -> set[int]:
        return {self.identity(factor) for axis in axes for factor in axis}

    def equate(self, one: Axis, other: Axis) -> None:
        """An operation paired the two entry by entry."""
        if sizes(one) == sizes(other):
            for first, second in zip(map(self.identity, one), map(self.identity, other), strict=True):
                self._parents[second] = first
                self._roles[first] |= self._roles[second]

    def wholes(self, axis: Axis) -> Iterator[Factor]:
        """Its factors, and all those that they are pieces of."""
        waiting = list(axis)
        while waiting:
            yield (factor := waiting.pop())
            waiting += self.regrouping_of[factor].before if factor in self.regrouping_of else ()

    def reshaped(self, layout: Layout, op: Op) -> Layout:
        """Entries keep their order, so the factors are dealt out to the new axes from left to right."""
        waiting, wanted = self._rejoined([factor for axis in layout for factor in axis]), list(op.shape)
        axes: list[Axis] = []
        for at, size in enumerate(wanted):
            axis: list[Factor] = []
            while size > 1:
                if size % waiting[0].size:
                    self._regroup(waiting, [size, *wanted[at + 1 :]], op)
                size //= waiting[0].size
                axis.append(waiting.pop(0))
            axes.append(tuple(axis))
        return tuple(axes)

    def _regroup(self, waiting: list[Factor], wanted: list[int], op: Op) -> None:
        """Replace the first factors by pieces of the wanted sizes, as far as the next border that both sides share."""
        taken, pieces = 1, [wanted.pop(0)]
        while (have := size_of(waiting[:taken])) % math.prod(pieces):
            if have < math.prod(pieces) or not wanted:
                taken += 1
            else:
                pieces.append(wanted.pop(0))
        before = tuple(waiting[:taken])
        key = (before, (*pieces, have // math.prod(pieces)))
        if key not in self._regroupings:
            after = tuple(factor for size in key[1] for factor in self.new(size))
            self._regroupings[key] = regrouping = Regrouping(op, before, after)
            self.regrouping_of |= dict.fromkeys(after, regrouping)
        waiting[:taken] = self._regroupings[key].after

    def _rejoined(self, factors: list[Factor]) -> list[Factor]:
        """Pieces that still stand side by side are what they were cut from."""
        at = 0
        while at < len(factors):
            regrouping = self.regrouping_of.get(factors[at])
            if regrouping and tuple(factors[at : at + len(regrouping.after)]) == regrouping.after:
                factors[at : at + len(regrouping.after)], at = regrouping.before, 0
            else:
                at += 1
        return factors


def sizes(axis: Sequence[Factor]) -> Shape:
    return tuple(factor.size for factor in axis)


def size_of(axis: Sequence[Factor]) -> int:
    return math.prod(sizes(axis))
