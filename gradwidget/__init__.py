"""Find the line that caused a PyTorch gradient bug: `%load_ext gradwidget`, then start a cell with `%%gradcheck`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from gradwidget.experiments.overfitting import overfit
    from gradwidget.extras.exercises import check_exercise
    from gradwidget.extras.live_graph import make_dot
    from gradwidget.report import Report, load
    from gradwidget.session import last_report, watch

__all__ = ["Report", "check_exercise", "last_report", "load", "make_dot", "overfit", "watch"]

# Imported on first use, so that loading the extension does not wait for torch.
_HOMES = {
    "Report": "report",
    "check_exercise": "extras.exercises",
    "last_report": "session",
    "load": "report",
    "make_dot": "extras.live_graph",
    "overfit": "experiments.overfitting",
    "watch": "session",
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
    from gradwidget.ipython import magic

    magic.load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from gradwidget.ipython import magic

    magic.unload(shell)
