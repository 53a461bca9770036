"""`%gradcheck fix`: repairs the cell that it stands in. It runs nothing, and writes to no file.

A kernel can rewrite only the cell that is running. A repaired copy elsewhere would leave the old code in the notebook,
and would lack whatever has been typed into the old cell since it ran.
"""

import re
import tokenize
from collections.abc import Collection
from contextlib import suppress
from difflib import SequenceMatcher
from importlib import import_module
from pathlib import Path
from typing import Any

from gradwidget import sources
from gradwidget.data.patch import Edit, Patch, applied, digest, is_cell, joined, lines_of
from gradwidget.data.schema import ReportData
from gradwidget.data.wording import listed
from gradwidget.ipython.changes import ALIKE, FIX_LINE, History, same_code
from gradwidget.views import diff

_AGAIN = "Run the checked cell again for a new report."


class Fixes:
    """The patches of one report."""

    def __init__(self, shell: Any, report: ReportData | None, history: History) -> None:
        self._shell, self._report, self._history = shell, report, history
        self._patches = [each.patch for each in report.findings if each.patch] if report else []
        self._whole, texts = joined(self._patches), sources.cells() if self._patches else {}
        self._ran = {cell: texts[cell] for cell in self._whole.cells if self._whole.is_for(cell, texts.get(cell, ""))}

    def cell_for(self, typed: str) -> str | None:
        """Which of the cells to repair this one is, if it holds the magic."""
        shares = {cell: _share_kept(text, typed) for cell, text in self._ran.items() if FIX_LINE.search(typed)}
        return max((cell for cell in shares if shares[cell] >= ALIKE), key=shares.__getitem__, default=None)

    def apply(self, typed: str) -> str:
        """Returns what to tell the user. Nothing here is an error, which would stop Run All."""
        if cell := self.cell_for(typed):
            return self._in_place(cell, FIX_LINE.sub("", typed))
        if not self._patches:
            return _why_not(self._report)
        files = [file for file in self._whole.files if not is_cell(file)]
        changed = [each for each in files if not _is_as_it_ran(each, self._whole)]
        if changed := changed + [cell for cell in self._whole.cells if cell not in self._ran]:
            return f"{changed[0]} has changed since the report was made, so its fix may not fit. {_AGAIN}"
        if not self._ran:
            return _lines(diff.plain(self._whole), "", self._about_files(), self._what_to_run({}))
        if hasattr(self._shell, "kernel") and not self._is_colab:
            how = f"To make these edits, {self._how_to_repair(self._ran)} The magic then takes its own line out."
            return _lines(diff.plain(self._whole), "", self._about_files(), how)
        return self._as_a_copy()

    def _in_place(self, cell: str, text: str) -> str:
        repaired, made = self._repaired(cell, text)
        where = self._hand_over(repaired, replace=True)
        if not made:
            return f"Nothing was edited: the lines that the fix is for have changed since the report was made. {_AGAIN}"
        waiting = [each for each, ran in self._ran.items() if each not in map(self.cell_for, self._history.since(ran))]
        names = {each: f"the repaired {each}" for each in self._ran} | {cell: "this cell"}
        return _lines(
            *self._about_edits(cell, made),
            where.format(cell="this cell") or "This cell is repaired, and has not run yet.",
            self._about_files(),
            f"Next, {self._how_to_repair(waiting)}" if waiting else self._what_to_run(names),
        )

    def _as_a_copy(self) -> str:
        latest = {
            cell: self._history.latest_version(text, self._whole.repaired(cell, text))
            for cell, text in self._ran.items()
        }
        waiting = [cell for cell in latest if not same_code(latest[cell], self._whole.repaired(cell, self._ran[cell]))]
        if not waiting:
            return _lines(self._about_files(), f"The repaired code has already run. {_AGAIN}")
        repaired, made = self._repaired(cell := waiting[0], latest[cell])
        if not made:
            return f"{cell} has changed since the report was made, so its fix may not fit. {_AGAIN}"
        where = self._hand_over(repaired, replace=False).format(cell=cell)
        names = {each: f"`%gradcheck fix` again for the repaired {each}" for each in waiting}
        names[cell] = f"the repaired {cell}"
        return _lines(
            *self._about_edits(cell, made),
            where or f"The next prompt holds {cell}, repaired. It has not run yet.",
            self._about_files(),
            self._what_to_run(names, done=latest.keys() - waiting),
        )

    def _repaired(self, cell: str, text: str) -> tuple[str, list[Patch]]:
        """The text with each patch whose lines it still has as they ran, and those patches."""
        before, now = lines_of(self._ran[cell]), lines_of(text)
        moved = {-1: -1, len(before): len(now)}
        for old, new, size in _matches(before, now):
            moved.update(zip(range(old, old + size), range(new, new + size), strict=True))

        def in_place(edit: Edit) -> Edit | None:
            first = edit.line - 1  # an insertion needs the lines on both sides of it
            span = range(first, first + len(edit.old)) if edit.old else range(first - 1, first + 1)
            is_whole = all(line in moved and moved[line] - line == moved[span[0]] - span[0] for line in span)
            return Edit(cell, moved[first] + 1, edit.old, edit.new) if is_whole else None

        own = [each for each in self._patches if cell in each.cells and set(each.edits) <= set(self._whole.edits)]
        made = [each for each in own if all(in_place(edit) for edit in each.edits if edit.file == cell)]
        edits = filter(None, (in_place(edit) for edit in joined(made).edits if edit.file == cell))
        return "\n".join(applied(now, edits)).rstrip(), made

    def _hand_over(self, code: str, replace: bool) -> str:
        """Colab ignores IPython's way to do this. Returns where the code is, if not where it was asked to go."""
        if not self._is_colab:
            self._shell.set_next_input(code, replace=replace)
            return ""
        what_now = "holds the repaired code. Paste it over all of {cell}, so that the notebook keeps the repair."
        with suppress(ImportError, AttributeError):
            import_module("google.colab._frontend").create_scratch_cell(code)
            return f"The scratch cell {what_now}"
        print(code, end="\n\n")
        return f"The text at the top {what_now}"

    @property
    def _is_colab(self) -> bool:
        return type(self._shell).__module__.startswith("google.colab")

    def _how_to_repair(self, cells: Collection[str]) -> str:
        starts = {cell: re.search(r"(?m)^[^\s#%].{,59}", self._ran[cell]) for cell in cells}
        which = [cell + (f" (`{start[0]}`)" if start else "") for cell, start in starts.items()]
        each = "each of those cells" if which[1:] else "that cell"
        return f"type `%gradcheck fix` as a new first line of {listed(which, len(which))}, and run {each}."

    def _about_edits(self, cell: str, made: list[Patch]) -> list[str]:
        left = [each for each in self._patches if cell in each.cells and each not in made]
        more = "Another fix was left out, because its lines have changed. The next report will offer it anew."
        return [diff.plain(joined(made)), "", *[more] * bool(left)]

    def _about_files(self) -> str | None:
        if not (files := [file for file in self._whole.files if not is_cell(file)]):
            return None
        return (
            f"gradwidget never writes to your files. Make the edit in {listed(files, len(files))} yourself, or call "
            '`gradwidget.last_report().save("fix.patch")` and run `git apply fix.patch`. '
            "Python reads a module only once, so then restart the kernel or reload it."
        )

    def _what_to_run(self, names: dict[str, str], done: Collection[str] = ()) -> str:
        cells = self._whole.rerun
        start = max((at + 1 for at, cell in enumerate(cells) if cell in done), default=0)
        if not (steps := [names.get(cell, cell) for cell in cells[start:]]):
            return "Then run the checked code again."
        return f"Run {', then '.join(steps)}. The new report will say whether the problem is fixed."


def _lines(*lines: str | None) -> str:
    return "\n".join(line for line in lines if line is not None)


def _matches(before: tuple[str, ...], now: tuple[str, ...]) -> list[Any]:
    return SequenceMatcher(None, [*map(str.rstrip, before)], [*map(str.rstrip, now)], False).get_matching_blocks()


def _share_kept(before: str, now: str) -> float:
    lines = tuple(filter(str.strip, lines_of(before)))
    return float(sum(size for _, _, size in _matches(lines, lines_of(now))) / max(len(lines), 1))


def _why_not(report: ReportData | None) -> str:
    if report is None:
        return "There is no report yet, so there is nothing to fix. Run the cell under %%gradcheck first."
    if alarm := next((each for each in report.findings if each.severity != "note"), None):
        return f"There is no ready-made edit for {alarm.code} here. The report's advice is: {alarm.fix}"
    return "The newest report has no error or warning, so there is nothing to fix."


def _is_as_it_ran(file: str, patch: Patch) -> bool:
    try:
        with tokenize.open(Path(file).expanduser()) as source:
            return digest([source.read()]) == patch.digests.get(file)
    except (OSError, SyntaxError, UnicodeError):
        return False
