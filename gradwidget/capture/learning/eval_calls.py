"""Notes the lines that call `eval()` on a module."""

import sys
from typing import Any

import torch

from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.state import CellState
from gradwidget.data.trace import EvalCall

MOST_CALLS = 64
_is_compiling = torch.compiler.is_dynamo_compiling


def install(cell: CellState, patches: Patches) -> None:
    seen: set[tuple[int, int, int]] = set()

    def around(original: Any) -> Any:
        def eval(*args: Any, **kwargs: Any) -> Any:
            try:
                if not _is_compiling() and cell.open and args and len(seen) < MOST_CALLS:
                    with cell.gaps.guard("observe `eval()`"):
                        frame, module = sys._getframe(1), cell.inventory.module(args[0])
                        if (call := (module, id(frame.f_code), frame.f_lasti)) not in seen:
                            seen.add(call)
                            place = cell.places.here(frame)
                            cell.eval_calls.append(EvalCall(cell.tick(), place, module, cell.schedule.iteration))
                return original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return eval

    patches.wrap(torch.nn.Module, "eval", around)
