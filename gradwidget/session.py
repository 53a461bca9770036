"""Record, analyse, report: the one path that the magic and `watch()` share."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any, Literal

from gradwidget import sources
from gradwidget.collector import collector_paused
from gradwidget.data.finding import Finding
from gradwidget.data.gaps import Gaps
from gradwidget.data.options import Experiments, Options, is_stop, library_folders, step_count
from gradwidget.data.schema import Progress, Verdict
from gradwidget.diagnose import assembly
from gradwidget.report import Report
from gradwidget.rules import all_rules, known_codes

if TYPE_CHECKING:
    from gradwidget.capture.recorder import Recorder
    from gradwidget.capture.state import SharedState

Scope = dict[str, Any]
Folder = str | os.PathLike[str]
_last: Report | None = None


def last_report() -> Report | None:
    """The newest report, or None if nothing has been checked yet."""
    return _last


def remember(report: Report) -> None:
    global _last
    _last = report


def tidy_traceback(error: BaseException) -> None:
    """Call this before showing a traceback. Tracing makes torch's own functions call each other in a roundabout way."""
    if patches := sys.modules.get("gradwidget.capture.hooks.patches"):
        patches.hide_detours(error)


def new_recorder(options: Options, shared: SharedState) -> Recorder:
    from gradwidget.capture.recorder import Recorder  # imports torch

    measured = frozenset(name for rule in all_rules().values() for name in rule.measures)
    return Recorder(sources.read, options._replace(measured=measured), shared)


class Run:
    """One watched stretch of the user's code. Nothing in here raises: a fault of ours becomes part of the report."""

    def __init__(self, options: Options, shared: SharedState | None = None) -> None:
        self._ignore, self._subject, self.gaps = options.ignore, options.subject, Gaps()
        self._recorder: Recorder | None = None
        self._findings: tuple[Finding, ...] = ()
        self._analysed, self._next_analysis = -1, 0.0
        self._is_spoiled = False  # the loss has been NaN or infinite, which is worth an analysis at once
        self._analysing = threading.Lock()
        with self.gaps.guard("get ready"):
            from gradwidget.capture.state import SharedState  # imports torch
            from gradwidget.experiments.laboratory import Laboratory

            shared = shared or SharedState()
            self._recorder, self._code = new_recorder(options, shared), shared.code
            self._laboratory = Laboratory(options, self._recorder.keeper, self._recorder.function_inputs)

    def is_its_stop(self, error: BaseException | None) -> bool:
        """Whether this run raised the exception to end the code after its steps. Runs can be nested."""
        return is_stop(error) and self.has_stopped_the_code

    @property
    def has_stopped_the_code(self) -> bool:
        return self._recorder is not None and self._recorder.has_stopped_the_code

    def start(self, caller: FrameType | None) -> None:
        try:
            if self._recorder:
                self._recorder.start(caller)
        except BaseException:  # an interrupt
            self.stop()
            raise

    def stop(self) -> None:
        """After an interrupt, call this again."""
        if self._recorder:
            self._recorder.stop()

    def finish(self, scopes: list[Scope], error: BaseException | None) -> Report:
        """Without `start`, this looks at the error and the gradients after the fact."""
        with self.gaps.guard("analyse the run"), collector_paused():
            if error is not None:
                tidy_traceback(error)
            if self._recorder and not self.gaps.hide_evidence:
                trace, self._recorder = self._recorder.finish(scopes, error), None  # the analysis can use its memory
                facts = self._laboratory.examine(sources.as_they_ran(trace, self._code.running))
                return assembly.report(facts.trace, self._ignore, facts)
        return Report(
            Verdict("unknown", "This run could not be observed, so there is no verdict. The code itself ran as usual."),
            gaps=tuple(gap.text for gap in self.gaps),
            error=None if error is None else sources.without_own_folders(_describe(error)),
            subject=self._subject,
        )

    def progress(self) -> Progress:
        """For the live monitor's thread. Analysis competes with the cell for the interpreter, so it is rare."""
        if (recorder := self._recorder) is None:
            return Progress(0, None, None, ())
        step, loss, norms, revision = recorder.progress()
        if loss is not None and not math.isfinite(loss) and not self._is_spoiled and revision != self._analysed:
            self._is_spoiled, self._next_analysis = True, 0.0
        if revision != self._analysed and time.monotonic() > self._next_analysis and self._analysing.acquire(False):
            began = time.monotonic()
            try:
                with suppress(Exception):  # the log is changing under us; the next try or the final report will do
                    self._findings = assembly.findings_so_far(recorder.snapshot(), self._ignore)
            finally:
                self._analysed, self._next_analysis = revision, began + max(100 * (time.monotonic() - began), 2.0)
                self._analysing.release()
        return Progress(step, loss, math.hypot(*norms.values()) if norms else None, self._findings)


def _describe(error: BaseException) -> str:
    with suppress(Exception):  # its `__str__` is the user's code
        return f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": ")
    return type(error).__name__


class watch:
    """Check the gradients of a block of code, as `%%gradcheck` does for a cell.

        with gradwidget.watch() as w:
            train()
        print(w.report)

    `w.report` is set when the block ends, also by an exception, which goes on its way unchanged.
    `trace`, `numeric`, `ignore`, `steps` and `experiments` are the magic's options of the same names. After `steps`
    training steps the block ends, and the code below it goes on. `library` names folders whose code is not yours.
    """

    def __init__(
        self,
        *,
        trace: Literal["auto", "all"] = "auto",
        numeric: bool = False,
        ignore: Iterable[str] = (),
        steps: int | None = None,
        library: Iterable[Folder] | Folder = (),
        experiments: Experiments = "auto",
    ) -> None:
        if trace not in ("auto", "all"):
            raise ValueError(f"trace must be 'auto' or 'all', not {trace!r}")
        if experiments not in ("auto", "all", "off"):
            raise ValueError(f"experiments must be 'auto', 'all' or 'off', not {experiments!r}")
        self._options = Options(
            trace == "all",
            numeric,
            known_codes([ignore] if isinstance(ignore, str) else ignore),
            None if steps is None else step_count(steps),
            library_folders([library] if isinstance(library, str | os.PathLike) else library),
            "block",
            experiments=experiments,
        )
        self._run: Run | None = None
        self._report: Report | None = None

    @property
    def report(self) -> Report:
        if self._report is None:
            raise RuntimeError("the report is made when the `with gradwidget.watch()` block ends")
        return self._report

    def __enter__(self) -> watch:
        if self._run is not None:
            raise RuntimeError("this watch is already running; make a new one with `gradwidget.watch()`")
        run = Run(self._options)
        run.start(sys._getframe(1).f_back)
        self._run, self._report = run, None
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        run, self._run = self._run, None
        assert run is not None
        try:
            run.stop()
        except BaseException:  # an interrupt
            run.stop()
            raise
        scopes: list[Scope] = []
        with run.gaps.guard("find the variables"):
            scopes = _scopes_of(sys._getframe(1))
        is_its_stop = run.is_its_stop(error)
        self._report = run.finish(scopes, error)
        remember(self._report)
        return is_its_stop


def _scopes_of(frame: FrameType) -> list[Scope]:
    from gradwidget.capture.names.places import locals_of

    while frame.f_back and frame.f_globals.get("__name__") == "contextlib":  # an `ExitStack` closes it for the user
        frame = frame.f_back
    return [frame.f_globals, locals_of(frame)]
