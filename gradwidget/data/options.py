"""What the user and the rules ask of one run."""

from typing import NamedTuple


class Options(NamedTuple):
    trace_all: bool = False
    numeric: bool = False
    ignore: frozenset[str] = frozenset()
    measured: frozenset[str] = frozenset()  # operations whose operands some rule wants statistics of
