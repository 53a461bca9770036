"""One mistake, with the codes and lines that are a right answer to it.

The answers follow from what each code means, and never from what gradwidget says. The changed lines are always right.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from planting.script import Edit, Node

# When a mutant that raises nothing can be told from a program that was meant so. It must end with other weights,
# unless it is judged by what it prints.
Silent = Literal[
    "always",
    "if a weight stops learning",
    "if its loss ends above the original's first",
    "if it prints other figures",
    "if it prints other figures for the same weights",
    "never, whatever it prints",
    "never",
    "it must raise",
]
STARVES: Silent = "if a weight stops learning"
NO_BETTER: Silent = "if its loss ends above the original's first"
MAY_PRINT: Silent = "never, whatever it prints"
PRINTS: Silent = "if it prints other figures"
ONLY_PRINTS: Silent = "if it prints other figures for the same weights"


@dataclass(frozen=True)
class Mistake:
    kind: str
    edits: list[Edit]  # the first is where the mistake now stands
    codes: tuple[str, ...]
    silent: Silent
    also: Iterable[Node] = ()  # right lines, beside the changed ones
