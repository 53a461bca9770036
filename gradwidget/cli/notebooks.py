"""Runs a notebook's cells in IPython from top to bottom, as under `%gradcheck on`."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gradwidget import session
from gradwidget.cli import imports, summary
from gradwidget.cli.arguments import Request
from gradwidget.cli.ending import PROBLEM, Ending
from gradwidget.cli.outcome import Outcome, Refusal, describe_syntax_error, exit_code_of
from gradwidget.data.options import Options
from gradwidget.report import Report
from gradwidget.source.scopes import compile_by_statement

# A kernel adds these, and they only tell the front end something.
_FRONT_END_MAGICS = ("autosave", "clear", "cls", "connect_info", "less", "man", "more", "qtconsole")


class Cell(NamedTuple):
    source: str
    may_raise: bool


def prepare(request: Request) -> Callable[[Ending], int]:
    if request.arguments:
        raise Refusal(f"a notebook takes no arguments: put {' '.join(request.arguments)} before its name")
    cells, shell = _read(Path(request.target)), _new_shell()
    for number, cell in enumerate(cells, 1):
        try:
            if not (cell.may_raise or request.keep_going):
                compile_by_statement(shell.transform_cell(cell.source))
        except SyntaxError as error:
            raise Refusal(describe_syntax_error(f"code cell {number} of {request.target}", error)) from None
        except (ValueError, RecursionError, MemoryError) as error:  # a lone surrogate, or too deep to compile
            raise Refusal(f"Python cannot compile code cell {number} of {request.target}: {error}") from None
    return partial(_run, request, shell, cells)


def _cell(source: str, tags: list[str]) -> Cell:
    """One that is skipped keeps its number."""
    return Cell("pass" if "skip-execution" in tags else source, "raises-exception" in tags)


def _read(path: Path) -> list[Cell]:
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):
            notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python")
        code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
        cells = [_cell(cell.source, cell.metadata.get("tags", [])) for cell in code]
    except OSError as error:
        raise Refusal(f"cannot run {path}: {error.strerror}") from None
    except Exception as error:  # nbformat has no one kind of error for a damaged file
        raise Refusal(f"{path} is damaged, or is not a notebook: {error.__cause__ or error}") from None
    if not str(language).lower().startswith("python"):
        raise Refusal(f"{path} is a notebook in {language}, and gradwidget runs only Python")
    return cells


def _new_shell() -> Any:
    from IPython.core.autocall import ZMQExitAutocall
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_gui(self, gui: Any = None) -> None:
            """`%matplotlib` asks for an event loop, and there is no window to serve."""

        def ask_exit(self) -> None:
            """After `exit()`, a kernel finishes the cell."""
            self.exit_now = True

        def _showtraceback(self, etype: Any, evalue: Any, stb: Any) -> None:
            with contextlib.suppress(AttributeError, OSError, ValueError):  # a cell may have closed a stream
                sys.stdout.flush()
                print(self.InteractiveTB.stb2text(stb), file=sys.stderr)

    os.environ.setdefault("MPLBACKEND", "agg")  # as in a notebook, `plt.show()` must not wait
    with warnings.catch_warnings(action="ignore"):  # IPython 9 spells this scheme in another way
        shell: Any = Shell.instance(config=Config(HistoryManager={"hist_file": ":memory:"}), colors="NoColor")
    shell.user_ns["exit"] = shell.user_ns["quit"] = ZMQExitAutocall(shell)
    for name in _FRONT_END_MAGICS:
        shell.register_magic_function(lambda line: None, "line", name)
    shell.extension_manager.load_extension("gradwidget")
    return shell


def _run(request: Request, shell: Any, cells: list[Cell], ending: Ending) -> int:
    options = request.options._replace(subject="cell", leave=ending.leave if request.options.steps else None)
    ran: list[summary.Ran] = []
    folder = Path(request.target).absolute().parent

    def finish(error: BaseException | None) -> Outcome:
        if notebook:  # the process may end in the middle of a cell, whose report names files from the notebook's folder
            with contextlib.chdir(folder):
                notebook.after(None, error)
        report, shown = summary.of_notebook(ran or [summary.Ran(1, session.Run(options).finish([], None))])
        has_raised = any(each.report.error and not each.may_raise for each in ran)
        return Outcome(report, shown, exit_code_of(error) or PROBLEM * has_raised)

    notebook, error = None, None
    os.chdir(folder)  # as Jupyter does
    sys.argv = [request.target]
    imports.search_first(folder)
    ending.expect(finish)
    for number, cell in enumerate(cells, 1):
        notebook = _watch(shell, options, partial(_note, ran, number, cell))
        result = shell.run_cell(cell.source, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if result.error_before_exec and not any(each.number == number for each in ran):
            _note(ran, number, cell, session.Run(options).finish([], error))
        if isinstance(error, Exception) and (cell.may_raise or request.keep_going):
            error = None
        if error is not None or shell.exit_now:
            break
    return ending.conclude(error)


def _note(ran: list[summary.Ran], number: int, cell: Cell, report: Report) -> None:
    ran.append(summary.Ran(number, report, cell.may_raise))


def _watch(shell: Any, options: Options, listener: Callable[[Report], None]) -> Any:
    """Before each cell, since the notebook may itself reload the extension or turn the watching off."""
    shell.extension_manager.load_extension("gradwidget")
    notebook = shell.magics_manager.registry["Gradcheck"].notebook
    notebook.least, notebook.listener = options, listener
    notebook.set_watching(True)
    return notebook
