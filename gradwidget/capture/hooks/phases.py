"""Calls that begin a new stage of training bring tracing back, the first time that a line makes one."""

import sys
from typing import Any

import torch

from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.hooks.tracing import Tracing
from gradwidget.capture.state import CellState

CALLS = (
    (torch.optim.Optimizer, "add_param_group"),
    (torch.nn.Module, "requires_grad_"),
    (torch.nn.Module, "load_state_dict"),
    (torch.nn.Module, "eval"),
)
_is_compiling = torch.compiler.is_dynamo_compiling


def install(cell: CellState, tracing: Tracing, patches: Patches) -> None:
    lines: set[int] = set()

    def around(original: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                if not _is_compiling() and cell.open:
                    with cell.gaps.guard("observe a new stage of training"):
                        if (line := cell.places.line_key(sys._getframe(1))) not in lines:
                            lines.add(line)
                            tracing.begin_phase()
                return original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return method

    for owner, name in CALLS:
        patches.wrap(owner, name, around)
