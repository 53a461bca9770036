"""One mistake, with the codes and lines that are a right answer to it.

The answers follow from what each code means, and never from what gradwidget says. The changed lines are always right.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from planting.script import Edit, Node

# When a mutant that raises nothing, and ends with other weights, can be told from a program that was meant so.
Silent = Literal["always", "if a weight stops learning", "never", "it must raise"]
STARVES: Silent = "if a weight stops learning"


@dataclass(frozen=True)
class Mistake:
    kind: str
    edits: list[Edit]  # the first is where the mistake now stands
    codes: tuple[str, ...]
    silent: Silent
    also: Iterable[Node] = ()  # right lines, beside the changed ones
