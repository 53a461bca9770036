"""Reads the source of the files and cells that a trace points into."""

from __future__ import annotations

import linecache
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from gradwidget.trace import Source

MOST_CELLS = 200


def read(files: Iterable[str]) -> dict[str, Source]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cells: dict[str, int] = dict(getattr(getattr(shell, "compile", None), "_filename_map", {}))
    # Earlier cells may hold the line that made a tensor, though none of their code ran in this one.
    return {file: _source(file, shell, cells.get(file)) for file in (*list(cells)[-MOST_CELLS:], *files)}


def _source(file: str, shell: Any, count: int | None) -> Source:
    lines = tuple(line.rstrip("\r\n") for line in linecache.getlines(file))
    if count is None and not file.startswith("<timed"):
        return Source(_short_path(file), lines, lines)
    history = shell.history_manager.input_hist_raw
    count = len(history) - 1 if count is None else count
    typed = tuple(re.split(r"\r\n|\r|\n", history[count])) if 0 < count < len(history) else ()
    label = f"Cell In[{count}]"
    # IPython drops the blank lines at the top of a cell, and a cell magic drops its own line too.
    length = len("\n".join(lines).rstrip().split("\n"))
    for offset in range(max(len(typed) - length, 0), -1, -1):
        pairs = [(own.strip(), shown.strip()) for own, shown in zip(lines, typed[offset:], strict=False)]
        if pairs and all(own == shown or "get_ipython()" in own or not own for own, shown in pairs):
            return Source(label, lines, typed, offset)
    return Source(label, lines, lines)


def _short_path(file: str) -> str:
    """Reports get posted, so they should not give away the name of a home folder."""
    for folder, short in ((os.getcwd(), ""), (os.path.expanduser("~"), "~" + os.sep)):
        if file.startswith(folder + os.sep):
            return short + file.removeprefix(folder + os.sep)
    return file
