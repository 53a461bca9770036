"""What the magics do in a shell: start and end a cell's run, and show its report."""

from __future__ import annotations

import dataclasses
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.display import display

from gradwidget import session, sources
from gradwidget.data.gaps import Gaps
from gradwidget.data.options import Options
from gradwidget.diagnose import explaining
from gradwidget.ipython import stopping
from gradwidget.ipython.changes import Cell, Changes, History
from gradwidget.ipython.fixing import Fixes
from gradwidget.ipython.monitor import Monitor
from gradwidget.ipython.tracebacks import Tracebacks
from gradwidget.report import Report
from gradwidget.session import Run
from gradwidget.views import callout, text

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from gradwidget.capture.state import SharedState

_TIMED = re.compile(r"^\s*%%time\s", re.MULTILINE)
_OTHER_MAGIC = re.compile(r"^\s*%%?(?!%|gradcheck)", re.MULTILINE)
_AFTER_THE_FACT = (
    "`%gradcheck` sees only what is left, and not the forward pass. A run under `%%gradcheck` would add the line that "
    "caused a problem, the reason for each None, and the gradients over the steps."
)


@dataclasses.dataclass
class _Checked:
    run: Run
    options: Namespace
    raw: str
    cell_id: str | None
    only_alarms: bool
    outputs: list[str]  # the variables that get its report
    tracebacks: Tracebacks
    monitor: Monitor | None = None
    cleanup: ExitStack = dataclasses.field(default_factory=ExitStack)
    stop: list[BaseException] = dataclasses.field(default_factory=list)  # what ended it after `--steps`
    last_shown: int = dataclasses.field(default_factory=lambda: id(_last_error()))

    def stop_observing(self) -> None:
        self.run.stop()
        if self.monitor:
            self.monitor.stop()
        self.cleanup.close()

    def close(self) -> None:
        """Whatever became of the report, the user's error is shown."""
        try:
            if self.monitor:
                self.monitor.close()
        finally:
            self.tracebacks.release()


class Notebook:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._cell: _Checked | None = None
        self.changes = Changes()
        self._shared: SharedState | None = None  # under `%gradcheck on`, it remembers earlier cells
        self.listener: Callable[[Report], None] | None = None  # the command, which shows the reports itself
        self.least = Options()  # the command's options, which hold besides a cell's own

    @property
    def is_watching(self) -> bool:
        return self._shared is not None

    def set_watching(self, on: bool) -> None:
        from gradwidget.capture.state import SharedState  # imports torch

        self._shared = (self._shared or SharedState()) if on else None
        if self._cell and self._cell.only_alarms and not on:
            self.abandon()

    def begin(self, options: Namespace, caller: FrameType | None, typed: Cell, only_alarms: bool = False) -> None:
        cell_id, raw = typed
        outputs = [options.output] if options.output else []
        if self._cell and (only_alarms or not self._cell.only_alarms):
            self._cell.outputs += outputs  # inside a checked cell, whose report covers this one too
            return
        self.abandon()
        run = Run(wanted := self._run_options(options), self._shared)
        self._cell = cell = _Checked(run, options, raw, cell_id, only_alarms, outputs, Tracebacks(self._shell, raw))
        with run.gaps.guard("prepare the cell"):
            cell.cleanup.enter_context(cell.tracebacks.watched())
            if _TIMED.search(raw):
                cell.cleanup.callback(sources.name_timed_cell(self._shell))
            if wanted.steps:
                cell.cleanup.enter_context(stopping.quietly(self._shell, raw, cell.stop))
            if hasattr(self._shell, "kernel") and not (options.quiet or only_alarms or options.hints):
                cell.monitor = Monitor(self._shell, run.progress)
        run.start(caller)
        if cell.monitor:
            cell.monitor.start()

    def after(self, raw: str | None, error: BaseException | None) -> None:
        """A cell has ended. Cells nest, so it may be the checked one or one inside it; None means all of them."""
        cell = self._cell
        if cell is None or raw not in (None, cell.raw):
            return
        if error is None and cell.stop:
            error = cell.stop.pop()
        elif error is None and id(_last_error()) != cell.last_shown and _OTHER_MAGIC.search(cell.raw):
            error = _last_error()  # `%run`, `%%capture` and IPython 7's `%%time` show an error and do not pass it on
        try:
            self._end(cell, error)
        except KeyboardInterrupt:
            print("Interrupted before the gradcheck report was ready.", file=sys.stderr)
        finally:
            self.abandon()

    def abandon(self) -> None:
        """The cell is forgotten last, so that after an interrupt the next call can finish this."""
        if cell := self._cell:
            try:
                cell.stop_observing()
            finally:
                cell.close()
            self._cell = None

    def fixes(self, history: History) -> Fixes:
        return Fixes(self._shell, session.last_report(), history)

    def look_back(self, options: Namespace, error: BaseException | None) -> None:
        if self._cell and not self._cell.only_alarms:
            raise UsageError("%gradcheck looks back on unchecked code, and this cell has a report of its own coming.")
        self.abandon()
        report = Run(self._run_options(options)).finish([self._shell.user_ns], error)
        self._deliver(dataclasses.replace(report, gaps=(*report.gaps, _AFTER_THE_FACT)), options, [])

    def explain(self, code: str | None = None) -> None:
        try:
            markdown = explaining.explanation(code) if code else explaining.index()
        except ValueError as error:
            raise UsageError(str(error)) from None
        display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def _end(self, cell: _Checked, error: BaseException | None) -> None:
        cell.stop_observing()
        report = cell.run.finish([self._shell.user_ns], error)
        if self.listener:  # under the command each cell runs once, however much it looks like another
            cell.options.quiet = True
            self.listener(report)
        else:
            changes = self.changes.since_last_run(cell.cell_id, cell.raw, report)
            report = dataclasses.replace(report, changes=changes)
        if cell.monitor:
            cell.monitor.close(report.verdict)
        if report.verdict.level != "error":
            cell.tracebacks.release()  # the report does not explain this error, so the traceback is the answer
        if not cell.only_alarms or report.verdict.level in ("error", "warning"):
            self._deliver(report, cell.options, cell.outputs)
            if cell.tracebacks.release() and not cell.options.quiet:
                self._point_back(report, cell.options.hints)
        elif report.parameters:
            session.remember(report)
            if report.changes and not cell.options.quiet:
                line = f"gradcheck: {report.changes}"
                display({"text/plain": line, "text/html": callout.line(line)}, raw=True)

    def _deliver(self, report: Report, options: Namespace, outputs: list[str]) -> None:
        session.remember(report)
        self._shell.user_ns.update(dict.fromkeys(outputs, report))
        if options.quiet:
            return
        bundle: dict[str, Any] = {"text/plain": "gradcheck: `gradwidget.last_report()` has the findings."}
        gaps = Gaps()
        with gaps.guard("draw this report"):
            bundle["text/plain"] = text.render(report, options.hints, answer_last=not hasattr(self._shell, "kernel"))
            if options.widget and hasattr(self._shell, "kernel") and not options.hints:
                display(report.widget())
                return
            if "text/html" in self._shell.display_formatter.active_types:  # type: ignore[union-attr]
                from gradwidget.views import html

                bundle["text/html"] = html.fragment(report, hints=options.hints)
        bundle["text/plain"] += "".join(f"\n\n{gap.text}" for gap in gaps)
        display(bundle, raw=True)

    def _point_back(self, report: Report, hints: bool) -> None:
        """A notebook scrolls to the end of the traceback, which leaves the report far above the window."""
        with Gaps().guard("point to the report"):
            from gradwidget.views import html

            words = "The hints are" if hints else f"{report.verdict.text.rstrip('.')}. The report is"
            display({"text/plain": f"{words} above the traceback.", "text/html": html.pointer(report, hints)}, raw=True)

    def _run_options(self, own: Namespace) -> Options:
        least = self.least
        return least._replace(
            trace_all=least.trace_all or own.trace == "all",
            numeric=least.numeric or own.numeric,
            experiments=own.experiments if least.experiments == "auto" else least.experiments,
            ignore=least.ignore | own.ignore,
            steps=min(filter(None, (least.steps, own.steps)), default=None),
            libraries=(*least.libraries, *own.library),
        )


def _last_error() -> BaseException | None:
    """The exception whose traceback IPython showed last."""
    return getattr(sys, "last_value", None)
