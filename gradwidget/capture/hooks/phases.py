"""Calls that begin a new stage of training bring tracing back, the first time that a line makes one."""

import sys
from typing import Any

import torch

from gradwidget.capture.hooks.patches import Patches
from gradwidget.capture.hooks.tracing import Tracing
from gradwidget.capture.state import CellState

CALLS = (
    (torch.optim.Optimizer, "add_param_group"),
    (torch.nn.Module, "requires_grad_"),
    (torch.nn.Module, "load_state_dict"),
    (torch.nn.Module, "eval"),
)


def install(cell: CellState, tracing: Tracing, patches: Patches) -> None:
    lines: set[int] = set()

    def note(*args: Any, **kwargs: Any) -> None:
        if cell.open:
            with cell.gaps.guard("observe a new stage of training"):
                if (line := cell.places.line_key(sys._getframe(2))) not in lines:
                    lines.add(line)
                    tracing.begin_phase()

    for owner, name in CALLS:
        patches.before(owner, name, note)
