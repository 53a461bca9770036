"""What the magics do in a shell: start and end a cell's run, and show its report."""

from __future__ import annotations

import dataclasses
import linecache
import sys
from argparse import Namespace
from types import FrameType
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.display import display

from gradwidget import explaining, watching
from gradwidget.changes import Changes
from gradwidget.report import Report
from gradwidget.views import text
from gradwidget.watching import Run

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

    from gradwidget.capture.recorder import Recorder
    from gradwidget.views.monitor import Monitor

_TIMED = ("<timed exec>", "<timed eval>")
_AFTER_THE_FACT = (
    "The code ran unchecked, so its forward pass was not recorded. A run under `%%gradcheck` would add the line that "
    "caused the problem, the reason for each None, and the gradients over the steps."
)


@dataclasses.dataclass
class _Cell:
    run: Run
    options: Namespace
    info: ExecutionInfo
    only_alarms: bool
    monitor: Monitor | None = None


class Notebook:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._cell: _Cell | None = None
        self._changes = Changes()
        self._shared_recorder: Recorder | None = None  # under `%gradcheck on`, it remembers earlier cells

    @property
    def is_watching(self) -> bool:
        return self._shared_recorder is not None

    def set_watching(self, on: bool) -> None:
        self._shared_recorder = (self._shared_recorder or watching.new_recorder()) if on else None
        if self._cell and self._cell.only_alarms and not on:
            self.abandon()
        print("Watching every cell; a report shows only for a problem." if on else "No longer watching every cell.")

    def begin(
        self, options: Namespace, caller: FrameType | None, info: ExecutionInfo, only_alarms: bool = False
    ) -> None:
        self.abandon()
        self._cell = cell = _Cell(Run(options.ignore, self._shared_recorder), options, info, only_alarms)
        _lend_source_to_time_magic(info.raw_cell)
        if hasattr(self._shell, "kernel") and not (options.quiet or only_alarms or options.hints):
            from gradwidget.views.monitor import Monitor

            cell.monitor = Monitor(cell.run.progress)
        cell.run.start(caller, options.trace == "all", options.numeric)
        if cell.monitor:
            cell.monitor.start()

    def abandon(self) -> _Cell | None:
        cell, self._cell = self._cell, None
        if cell:
            cell.run.stop()
            if cell.monitor:
                cell.monitor.stop()
        return cell

    def end(self, error: BaseException | None) -> None:
        cell = self.abandon()
        if cell is None:
            return
        report = cell.run.finish([self._shell.user_ns], error)
        for name in _TIMED:
            linecache.cache.pop(name, None)
        if cell.only_alarms and report.verdict.level not in ("error", "warning"):
            if report.parameters:
                watching.remember(report)
            return
        changes = self._changes.since_last_run(getattr(cell.info, "cell_id", None), cell.info.raw_cell, report)
        self._deliver(dataclasses.replace(report, changes=changes), cell.options)

    def look_back(self, options: Namespace) -> None:
        if self._cell and self._cell.only_alarms:
            self.abandon()
        report = Run(options.ignore).finish([self._shell.user_ns], getattr(sys, "last_value", None))
        self._deliver(dataclasses.replace(report, gaps=(*report.gaps, _AFTER_THE_FACT)), options)

    def explain(self, code: str | None = None) -> None:
        try:
            markdown = explaining.explanation(code) if code else explaining.index()
        except ValueError as error:
            raise UsageError(str(error)) from None
        display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def _deliver(self, report: Report, options: Namespace) -> None:
        watching.remember(report)
        if options.output:
            self._shell.user_ns[options.output] = report
        if options.quiet:
            return
        bundle: dict[str, Any] = {"text/plain": text.render(report, options.hints)}
        try:
            if options.widget and hasattr(self._shell, "kernel") and not options.hints:
                display(report.widget())
                return
            if "text/html" in self._shell.display_formatter.active_types:  # type: ignore[union-attr]
                from gradwidget.views import html

                bundle["text/html"] = html.fragment(report, hints=options.hints)
        except Exception as error:
            bundle["text/plain"] += f"\n\ngradwidget failed to draw this report ({type(error).__name__}: {error})."
        display(bundle, raw=True)


def _lend_source_to_time_magic(cell: str) -> None:
    """`%%time` compiles its body under a name that has no source behind it."""
    lines = cell.splitlines(keepends=True)
    magics = [number for number, line in enumerate(lines[:4]) if line.startswith("%%time")]
    if magics:
        body = lines[magics[0] + 1 :]
        if body and body[0].startswith("%%gradcheck"):
            body[0] = "\n"
        for name in _TIMED:
            linecache.cache[name] = (len(cell), None, body, name)
