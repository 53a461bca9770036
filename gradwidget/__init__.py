"""Find the line that caused a PyTorch gradient bug: `%load_ext gradwidget`, then start a cell with `%%gradcheck`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from gradwidget.exercises import check_exercise
    from gradwidget.live_graph import make_dot
    from gradwidget.overfitting import overfit
    from gradwidget.report import Report, load
    from gradwidget.watching import last_report, watch

__all__ = ["Report", "check_exercise", "last_report", "load", "make_dot", "overfit", "watch"]

# Imported on first use, so that loading the extension does not wait for torch.
_HOMES = {
    "Report": "report",
    "check_exercise": "exercises",
    "last_report": "watching",
    "load": "report",
    "make_dot": "live_graph",
    "overfit": "overfitting",
    "watch": "watching",
}


def __getattr__(name: str) -> Any:
    if name == "widgets":
        return import_module("gradwidget.widgets")
    if name not in _HOMES:
        raise AttributeError(f"module 'gradwidget' has no attribute {name!r}")
    return getattr(import_module(f"gradwidget.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "widgets"]


def load_ipython_extension(shell: InteractiveShell) -> None:
    from gradwidget import magic

    magic.load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from gradwidget import magic

    magic.unload(shell)
