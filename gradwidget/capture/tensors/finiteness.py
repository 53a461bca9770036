"""Finds the values that hold NaN or infinity, reading no more of a tensor than the user's operation did.

A large tensor that is first seen, or a view of one, is left unread until an operation computes with all of it. What
is found in a part is then also known of the whole.
"""

import math
from collections.abc import Sequence

from torch import Tensor

from gradwidget.capture.tensors import measure
from gradwidget.data.trace import NonFiniteValue, Op

SMALL = 4096  # entries, which cost less to read than the operation costs to log


class Finiteness:
    def __init__(self) -> None:
        self.non_finite: dict[int, NonFiniteValue] = {}
        self.scalars: dict[int, float] = {}
        self.unread: dict[int, int] = {}  # a value, and the one that its entries come from, or 0

    def are_finite(self, ops: Sequence[Op]) -> bool:
        if not self.non_finite and not self.unread:
            return True
        return not any(op.id in self.non_finite or op.id in self.unread for op in ops)

    def postpone(self, op: Op, tensor: Tensor, source: int = 0) -> None:
        if op.value_kind in ("float", "complex"):
            self.unread[op.id] = source
            if op.leaf is None and math.prod(op.shape) <= SMALL:
                self.catch_up([op], [tensor])

    def catch_up(self, ops: Sequence[Op], tensors: Sequence[Tensor]) -> None:
        for op, tensor in zip(ops, tensors, strict=False):
            if op.id in self.unread:
                self.check(op, tensor, source=self.unread.pop(op.id))

    def vouch_for(self, result: Op, operands: Sequence[Op]) -> None:
        """Every weight of a product shows in its result, so a finite one saves reading them."""
        if result.id not in self.non_finite and all(result.shape):
            for op in operands:
                if op.leaf is not None:
                    self.unread.pop(op.id, None)

    def check(
        self, op: Op, tensor: Tensor, operands: Sequence[Tensor] = (), on_purpose: bool = False, source: int = 0
    ) -> None:
        """`source` is the value that its entries were picked from."""
        dense = measure.plain(tensor)
        if dense is None:
            return
        if not dense.dim():
            self.scalars[op.id] = total = dense.item()
            if math.isfinite(total):
                return
        if found := measure.first_non_finite(dense):
            value, index = found
            at_that_index = measure.entries_at(index, dense.shape, operands[:2])
            self.non_finite[op.id] = NonFiniteValue(value, at_that_index, on_purpose)
            while source in self.unread:
                self.non_finite[source], source = NonFiniteValue(value), self.unread.pop(source)

    def note_write(self, op: Op, inputs: Sequence[Op], numbers: Sequence[object]) -> None:
        """Into a part of the first input. The result holds what was written, and perhaps what was there."""
        given = [each for each in numbers[:8] if type(each) is float and not math.isfinite(each)]
        written = [self.non_finite[each.id].value for each in inputs[1:] if each.id in self.non_finite]
        if not self.are_finite(inputs[:1]):
            self.unread[op.id] = inputs[0].id
        elif given or written:
            self.non_finite[op.id] = NonFiniteValue((*given, *written)[0], (), any(map(math.isinf, given)))
