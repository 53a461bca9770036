"""`%gradcheck fix`: hands over the repaired cell. It runs nothing, and writes to no file."""

import tokenize
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from gradwidget import sources
from gradwidget.data.patch import Patch, digest, is_cell
from gradwidget.data.schema import ReportData
from gradwidget.data.wording import listed
from gradwidget.ipython.changes import History, same_code
from gradwidget.views import diff


def hand_over(shell: Any, report: ReportData | None, history: History) -> None:
    patch = _first_patch(report)
    files = [file for file in patch.files if not is_cell(file)]
    for file in files:
        if not _is_as_it_ran(file, patch):
            raise UsageError(_changed(file))
    texts = sources.cells()
    waiting = [cell for cell in patch.cells if not _has_run_repaired(cell, texts.get(cell, ""), patch, history)]
    if not waiting and not files:
        raise UsageError("The repaired code has already run. Run the checked cell again to see whether it worked.")

    print(diff.plain(patch), end="\n\n")
    if files:
        print(
            f"gradwidget never writes to your files. Make the edit in {listed(files, len(files))} yourself, or call "
            '`gradwidget.last_report().save("fix.patch")` and run `git apply fix.patch`. '
            "Python reads a module only once, so then restart the kernel or reload it."
        )
    if waiting:
        shell.set_next_input(patch.repaired(waiting[0], texts[waiting[0]]))
        print(f"The new cell below is {waiting[0]}, repaired. It has not run yet, and it replaces the old one.")
    print(_what_to_run(patch, waiting))


def _first_patch(report: ReportData | None) -> Patch:
    if report is None:
        raise UsageError("There is no report yet. Run the cell under %%gradcheck first.")
    if patch := next((each.patch for each in report.findings if each.patch), None):
        return patch
    if alarm := next((each for each in report.findings if each.severity != "note"), None):
        raise UsageError(f"There is no ready-made edit for {alarm.code} here. The report's advice is: {alarm.fix}")
    raise UsageError("The newest report has no error or warning, so there is nothing to fix.")


def _is_as_it_ran(file: str, patch: Patch) -> bool:
    try:
        with tokenize.open(Path(file).expanduser()) as source:
            return digest([source.read()]) == patch.digests.get(file)
    except (OSError, SyntaxError, UnicodeError):
        return False


def _has_run_repaired(cell: str, original: str, patch: Patch, history: History) -> bool:
    if not patch.is_for(cell, original):
        raise UsageError(_changed(cell))
    repaired = patch.repaired(cell, original)
    latest = history.latest_version(original, repaired)
    if not (same_code(latest, original) or same_code(latest, repaired)):
        raise UsageError(_changed(cell))
    return same_code(latest, repaired)


def _changed(source: str) -> str:
    return f"{source} has changed since the report was made, so its fix may not fit. Run the checked cell again."


def _what_to_run(patch: Patch, waiting: list[str]) -> str:
    cells = list(patch.rerun)
    if done := [at for at, cell in enumerate(cells) if cell in patch.cells and cell not in waiting]:
        cells = cells[done[-1] + 1 :]
    words = {cell: f"`%gradcheck fix` again for the repaired {cell}" for cell in waiting[1:]}
    words |= dict.fromkeys(waiting[:1], "the new cell")
    steps = [words.get(cell, cell) for cell in cells]
    if not steps:
        return "Then run the checked code again."
    return f"Run {', then '.join(steps)}. The new report will say whether the problem is fixed."
