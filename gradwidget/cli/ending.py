"""However the user's code ends, the report is saved and shown, and the exit code is true."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType, TracebackType
from typing import NoReturn

import psutil

from gradwidget.cli import imports, summary
from gradwidget.cli.arguments import Request
from gradwidget.cli.outcome import Outcome
from gradwidget.data.options import StepsDone, Terminated
from gradwidget.report import write_patches
from gradwidget.views import text

HEALTHY, PROBLEM, REFUSED, NO_VERDICT = range(4)
_TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_TIDYING = ("multiprocessing.resource_tracker", "torch_shm_manager")  # they free shared memory once we have gone

Finish = Callable[[BaseException | None], Outcome]  # stops observing, given what ended the code


class Ending:
    def __init__(self, request: Request) -> None:
        self._request, self._folder, self._process, self._exit = request, Path.cwd(), os.getpid(), os._exit
        self._first = threading.Lock()
        self._stderr: int | None = None
        with suppress(OSError):
            self._stderr = os.dup(2)  # the code may close or replace its own

    @property
    def is_in_a_child(self) -> bool:
        return os.getpid() != self._process

    def expect(self, finish: Finish) -> None:
        """Call this before the user's code starts."""
        self._finish = finish
        os._exit = self._on_exit
        for number in _TERMINATING:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, self._on_signal)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._withdraw)

    def conclude(self, error: BaseException | None) -> int:
        """Returns the exit code."""
        try:
            with self._undisturbed():
                return self._report(error)
        finally:
            self._withdraw()

    def leave(self) -> NoReturn:
        """For `--steps`. No `finally` block, exit handler or worker gets to save a half-trained model."""
        with self._undisturbed():
            with _workers_ended():
                code = self._report(_here(StepsDone()))
            self._exit(code)

    def _on_exit(self, status: int) -> NoReturn:
        if self.is_in_a_child:
            self._exit(status)
        with self._undisturbed():
            self._exit(self._report(_here(SystemExit(status))))

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if signal.getsignal(number) == self._on_signal:  # else a handler that has taken over calls the one before it
            with self._undisturbed():
                self._report(_here(Terminated(signal.Signals(number).name)))
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)

    def _withdraw(self) -> None:
        os._exit = self._exit
        for number in _TERMINATING:
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, signal.SIG_DFL)

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        """The code's own alarms must not cost the report, nor must `torchrun`, which ends all ranks when one fails."""
        with ExitStack() as stack:
            for number in signal.valid_signals() - {signal.SIGINT}:
                if callable(signal.getsignal(number)) and threading.current_thread() is threading.main_thread():
                    stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
            with self._first:
                yield

    def _report(self, error: BaseException | None) -> int:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):  # the code may have closed or replaced it
                stream.flush()
        with imports.our_own(), _working_in(self._folder):  # files are named from where the command was typed
            request, outcome = self._request, self._finish(error)
            remarks, is_saved = self._save(outcome)
            heading = f"Rank {os.environ.get('RANK', '0')} of {request.ranks}:\n" if request.ranks > 1 else ""
            shown = [text.render(each, answer_last=True) for each in outcome.shown]
            shown += [summary.render(outcome.report)] if outcome.report.cells else []
        parts = [] if request.quiet else [f"\n{heading}{each}\n" for each in shown]
        self._print("".join([*parts, *(f"gradwidget: {each}\n" for each in remarks)]))
        by_verdict = {"healthy": HEALTHY, "unknown": NO_VERDICT}.get(outcome.report.verdict.level, PROBLEM)
        return outcome.exit_code or (by_verdict if is_saved else PROBLEM)

    def _save(self, outcome: Outcome) -> tuple[list[str], bool]:
        remarks, is_saved = [], True
        for path in self._request.save:
            try:
                if path.suffix.lower() == ".patch":
                    remarks += self._save_patches(outcome, path)
                else:
                    outcome.report.save(path)
            except (OSError, ValueError) as error:
                remarks.append(f"cannot save {path}: {getattr(error, 'strerror', None) or error}")
                is_saved = False
        return remarks, is_saved

    def _save_patches(self, outcome: Outcome, path: Path) -> list[str]:
        request = self._request
        write_patches(outcome.report, path, self._folder / request.target if request.is_notebook else None)
        if not any(each.patch for each in outcome.report.findings):
            return [f"no finding has a patch, so {path.name} is {'left as it was' if path.stat().st_size else 'empty'}"]
        how = f"apply it with `patch -p1 --binary < {path.name}`, which keeps the notebook's outputs"
        return [f"saved {path.name}; {how}"] if request.is_notebook and not request.quiet else []

    def _print(self, message: str) -> None:
        """In one piece, so that ranks do not mix their lines."""
        if self._stderr is not None:
            encoding = getattr(sys.__stderr__, "encoding", None)
            with suppress(OSError), open(self._stderr, "w", encoding=encoding, errors="backslashreplace") as out:
                out.write(message)


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Either folder may have been deleted."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.callback(_go_to, os.getcwd())
        _go_to(folder)
        yield


def _go_to(folder: str | Path) -> None:
    with suppress(OSError):
        os.chdir(folder)


@contextmanager
def _workers_ended() -> Iterator[None]:
    """They are only suspended at first, because a library that sees one die may end this process as well."""
    workers = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if not any(name in word for word in child.cmdline() for name in _TIDYING):
                child.suspend()
                workers.append(child)
    try:
        yield
    finally:
        for worker in workers:
            with suppress(psutil.Error):
                worker.kill()


def _here(error: BaseException) -> BaseException:
    """With the traceback that it would have if it were raised, whose frames hold the user's variables."""
    entry = None
    for frame, line in traceback.walk_stack(sys._getframe()):
        entry = TracebackType(entry, frame, frame.f_lasti, line or 0)
    return error.with_traceback(entry)
