"""Notes the line that builds each layer. Inside a `Sequential`, no other line of the user's names it."""

import sys
import weakref
from typing import Any

import torch

from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.state import CellState


def install(cell: CellState, patches: Patches) -> None:
    made = cell.inventory.constructions

    def note(module: Any, *args: Any, **kwargs: Any) -> None:
        if cell.open and cell.schedule.detailed and cell.on_own_thread():
            with cell.gaps.guard("observe a new layer"):
                key = id(module)
                made[key] = weakref.ref(module, lambda _: made.pop(key, None)), cell.places.here(sys._getframe(2))

    patches.before(torch.nn.Module, "__init__", note)
