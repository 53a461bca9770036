"""Tells when code under `torch.compile` starts and ends. It would trace a function mode, and guard on it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from gradwidget.capture import internals
from gradwidget.capture.hooks.patches import Patches, hide_our_frames
from gradwidget.capture.state import CellState


def watch(patches: Patches, cell: CellState, enter: Callable[[bool], None], leave: Callable[[], None]) -> None:
    """`enter` is told whether this torch will give word of the end."""
    switch = internals.dynamo_switch()

    def around_compile(original: Any) -> Any:
        def compile(*args: Any, **kwargs: Any) -> Any:
            if cell.open and patches.active:
                patches.undo()
                __import__("torch._dynamo")
                watch(patches, cell, enter, leave)
            try:
                return original(*args, **kwargs)
            except BaseException as error:
                hide_our_frames(error)
                raise

        return compile

    def around_switch(original: Any) -> Any:
        outermost = 0  # id of the frame that turned dynamo on

        def set_eval_frame(callback: Any) -> Any:
            nonlocal outermost
            if switch and (callback is not None or outermost) and cell.on_own_thread():
                if callback is not None and not outermost:
                    outermost, cell.saw_compiled_code = id(sys._getframe(1)), True
                    internals.hide_capture_from_dynamo()
                    enter(switch[2])
                elif callback is None and id(sys._getframe(1)) == outermost:
                    outermost = 0
                    leave()
            return original(callback)

        return set_eval_frame

    if switch:
        patches.wrap(switch[0], switch[1], around_switch)
    else:  # dynamo is not imported until something is compiled
        patches.wrap(torch, "compile", around_compile)
