"""Notes the lines that call `eval()` on a module."""

import sys
from typing import Any

import torch

from gradwidget.capture.hooks.patches import Patches, is_ours
from gradwidget.capture.state import CellState
from gradwidget.data.trace import EvalCall

MOST_CALLS = 64


def install(cell: CellState, patches: Patches) -> None:
    seen: set[tuple[int, int, int]] = set()

    def note(*args: Any, **kwargs: Any) -> None:
        if cell.open and args and len(seen) < MOST_CALLS:
            with cell.gaps.guard("observe `eval()`"):
                frame, module = sys._getframe(2), cell.inventory.module(args[0])
                while is_ours(frame.f_code) and frame.f_back:
                    frame = frame.f_back
                if (call := (module, id(frame.f_code), frame.f_lasti)) not in seen:
                    seen.add(call)
                    place = cell.places.here(frame)
                    cell.eval_calls.append(EvalCall(cell.tick(), place, module, cell.schedule.iteration))

    patches.before(torch.nn.Module, "eval", note)
