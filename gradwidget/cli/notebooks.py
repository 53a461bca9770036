"""Runs a notebook's cells in IPython from top to bottom, as under `%gradcheck on`."""

import ast
import contextlib
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gradwidget import session
from gradwidget.cli.arguments import Request
from gradwidget.cli.outcome import Outcome, Refusal, Runner, describe_syntax_error, exit_code_of
from gradwidget.report import Report


def prepare(request: Request) -> Runner:
    if request.arguments:
        raise Refusal(f"a notebook takes no arguments: put {' '.join(request.arguments)} before its name")
    cells, shell = _read(Path(request.target)), _new_shell()
    for number, cell in enumerate(cells, 1):
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(shell.transform_cell(cell), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        except SyntaxError as error:
            raise Refusal(describe_syntax_error(f"code cell {number} of {request.target}", error)) from None
    return partial(_run, request, shell, cells)


def _read(path: Path) -> list[str]:
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):
            notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python")
        cells = [cell.source for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    except OSError as error:
        raise Refusal(f"cannot run {path}: {error.strerror}") from None
    except Exception as error:  # nbformat has no one kind of error for a damaged file
        raise Refusal(f"{path} is damaged, or is not a notebook: {error.__cause__ or error}") from None
    if not str(language).lower().startswith("python"):
        raise Refusal(f"{path} is a notebook in {language}, and gradwidget runs only Python")
    return cells


def _new_shell() -> Any:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_gui(self, gui: Any = None) -> None:
            """`%matplotlib` asks for an event loop, and there is no window to serve."""

        def _showtraceback(self, etype: Any, evalue: Any, stb: Any) -> None:
            sys.stdout.flush()
            print(self.InteractiveTB.stb2text(stb), file=sys.stderr)

    os.environ.setdefault("MPLBACKEND", "agg")  # as in a notebook, `plt.show()` must not wait
    with warnings.catch_warnings(action="ignore"):  # IPython 9 spells this scheme in another way
        shell: Any = Shell.instance(config=Config(HistoryManager={"hist_file": ":memory:"}), colors="NoColor")
    shell.extension_manager.load_extension("gradwidget")
    return shell


def _run(request: Request, shell: Any, cells: list[str], on_end: Callable[[], None]) -> Outcome:
    ended: list[tuple[Report, bool]] = []
    error = None
    with contextlib.chdir(Path(request.target).absolute().parent):  # as Jupyter does
        sys.argv, sys.path[0] = [request.target], os.getcwd()
        for cell in cells:
            _watch(request, shell, lambda report, is_stop: ended.append((report, is_stop)))
            result = shell.run_cell(cell, store_history=True)
            if (error := result.error_before_exec or result.error_in_exec) or any(is_stop for _, is_stop in ended):
                break
        on_end()
    reports = [report for report, _ in ended] or [
        session.Run(request.options._replace(subject="cell")).finish([], None)
    ]
    alarms = [each for each in reports if each.verdict.level in ("error", "warning")]
    shown = alarms or [each for each in reports if each.history.total_steps][-1:] or reports[-1:]
    return Outcome(shown[0], shown, exit_code_of(error))


def _watch(request: Request, shell: Any, listener: Callable[[Report, bool], None]) -> None:
    """Before each cell, since the notebook may itself reload the extension or turn the watching off."""
    shell.extension_manager.load_extension("gradwidget")
    magics, options = shell.magics_manager.registry["Gradcheck"], request.options
    flags = [*["--trace all"] * options.trace_all, *["--numeric"] * options.numeric]
    flags += [f"--ignore {code}" for code in options.ignore] + [f"--steps {options.steps}"] * bool(options.steps)
    magics.first_options, magics.library = " ".join(flags), sorted({*magics.library, *options.libraries})
    magics.notebook.listener = listener
    magics.notebook.set_watching(True)
