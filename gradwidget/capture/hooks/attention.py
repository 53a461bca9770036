"""Any function mode turns off attention's fast path, whose numbers differ. This hides ours from that one question."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from gradwidget.capture.hooks.tracing import Tracing
from gradwidget.capture.state import CellState

FORWARDS = {
    id(owner.forward.__code__) for owner in (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)
}


def hide_mode_once(cell: CellState, tracing: Tracing) -> None:
    def around(original: Any) -> Any:
        def has_torch_function(arguments: Any) -> Any:
            if not cell.on_own_thread():
                return original(arguments)
            tracing.attention.undo()
            tracing.pause("attention")
            try:
                return original(arguments)
            finally:
                tracing.resume("attention")

        return has_torch_function

    tracing.attention.undo()
    tracing.attention.wrap(torch.overrides, "has_torch_function", around)
