"""The command `gradwidget`: checks a script, a module or a notebook, and reports on standard error."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, chdir
from pathlib import Path

from gradwidget.cli import arguments, notebooks, scripts
from gradwidget.cli.arguments import Request
from gradwidget.cli.outcome import Outcome, Refusal
from gradwidget.report import write_patches
from gradwidget.views import text

HEALTHY, PROBLEM, REFUSED, NO_VERDICT = range(4)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        request = arguments.parse(sys.argv[1:] if argv is None else argv)
        is_notebook = not request.is_module and Path(request.target).suffix.lower() == ".ipynb"
        run = (notebooks if is_notebook else scripts).prepare(request)
    except Refusal as refusal:
        print(f"gradwidget: {refusal}", file=sys.stderr)
        return REFUSED
    folder = Path.cwd()
    notebook = folder / request.target if is_notebook else None
    with ExitStack() as until_reported:
        outcome = run(lambda: _hold_off_termination(request, until_reported))
        with chdir(folder):  # a diff names files from where the command was typed
            return _conclude(request, outcome, notebook)


def _hold_off_termination(request: Request, stack: ExitStack) -> None:
    """When one rank exits with an error, `torchrun` ends the others, whose reports may not be written yet."""
    if request.ranks > 1:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.SIG_IGN))


def _conclude(request: Request, outcome: Outcome, notebook: Path | None) -> int:
    out, code = sys.__stderr__ or sys.stderr, outcome.exit_code
    heading = f"Rank {os.environ.get('RANK', '0')} of {request.ranks}:\n" if request.ranks > 1 else ""
    for report in () if request.quiet else outcome.shown:
        out.write(
            f"\n{heading}{text.render(report, answer_last=True)}\n"
        )  # in one piece, so that ranks do not mix their lines
    for path in request.save:
        try:
            if path.suffix.lower() != ".patch":
                outcome.report.save(path)
                continue
            write_patches(outcome.report, path, notebook)
            if not any(each.patch for each in outcome.report.findings):
                out.write(f"gradwidget: no finding has a patch, so {path.name} is empty\n")
        except (OSError, ValueError) as error:
            out.write(f"gradwidget: cannot save {path}: {getattr(error, 'strerror', None) or error}\n")
            code = code or PROBLEM
    out.flush()
    return code or {"healthy": HEALTHY, "unknown": NO_VERDICT}.get(outcome.report.verdict.level, PROBLEM)
