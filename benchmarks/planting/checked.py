"""A run under gradwidget: the only part of the benchmark that knows it."""

import runpy
import sys
from pathlib import Path
from typing import Any

import gradwidget
from planting.plain import Limits, Stopper


def checked_run(script: Path, args: list[str], limits: Limits) -> dict[str, Any]:
    """The saved form of the report. This runs in a fork, and its working folder is thrown away."""
    Stopper(limits)
    sys.argv, sys.path[0] = [str(script), *args], str(script.parent)
    alive: list[object] = []  # the script's variables, which the report looks at
    try:
        with gradwidget.watch() as watched:
            try:
                alive.append(runpy.run_path(str(script), run_name="__main__"))
            except Exception:
                raise
            except BaseException as stop:
                alive.append(stop)
    except Exception:
        pass  # it is in the report
    return watched.report.to_dict()
