"""The edits of the user's source that remove a cause. This is part of the saved format."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Edit:
    """Whole lines, as typed and without line ends. With no `old` lines, the `new` ones go above `line`."""

    file: str  # "Cell In[3]", or a path
    line: int  # as the cell's gutter shows it
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Excerpt:
    """Source as it ran: the whole of a cell, or the lines of a file around an edit."""

    file: str
    line: int
    lines: tuple[str, ...]


class Row(NamedTuple):
    """One line of a diff."""

    sign: Literal[" ", "-", "+"]
    line: int | None  # in the source as it ran; None for a new line
    text: str


class Hunk(NamedTuple):
    file: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Patch:
    edits: tuple[Edit, ...]  # they do not overlap, and all refer to the source as it ran
    excerpts: tuple[Excerpt, ...] = ()
    rerun: tuple[str, ...] = ()  # the cells to run after the edits, in order; the checked cell is the last
    digests: dict[str, str] = field(default_factory=dict, hash=False)  # of each edited file that is not a cell

    @property
    def files(self) -> list[str]:
        """The cells and files that it edits."""
        return list(dict.fromkeys(edit.file for edit in self.edits))

    @property
    def cells(self) -> list[str]:
        return [file for file in self.files if is_cell(file)]

    def original(self, cell: str) -> tuple[str, ...]:
        """The lines of one of `cells`, as it ran."""
        return next((each.lines for each in self.excerpts if each.file == cell), ())

    def repaired(self, cell: str) -> str:
        """The text of one of `cells` after the edits, with its magic line."""
        return "\n".join(applied(self.original(cell), [edit for edit in self.edits if edit.file == cell])).rstrip()

    def hunks(self, context: int = 1) -> list[Hunk]:
        """The diff, with up to two unchanged lines around each edit. Edits that are close together share a hunk."""
        return [Hunk(file, tuple(rows)) for file in self.files for rows in self._runs(file, context)]

    def _runs(self, file: str, context: int) -> Iterator[list[Row]]:
        known = {n: text for each in self.excerpts if each.file == file for n, text in enumerate(each.lines, each.line)}

        def unchanged(start: int, stop: int) -> list[Row]:
            return [Row(" ", line, known[line]) for line in range(start, stop) if line in known]

        rows: list[Row] = []
        end = 0
        for edit in sorted((each for each in self.edits if each.file == file), key=lambda each: each.line):
            if rows and edit.line - end > 2 * context:
                yield [*rows, *unchanged(end, end + context)]
                rows = []
            rows += unchanged(end if rows else edit.line - context, edit.line)
            rows += [Row("-", line, text) for line, text in enumerate(edit.old, edit.line)]
            rows += [Row("+", None, text) for text in edit.new]
            end = edit.line + len(edit.old)
        yield [*rows, *unchanged(end, end + context)]


def is_cell(file: str) -> bool:
    return file.startswith("Cell In[")


def applied(lines: Sequence[str], edits: Iterable[Edit]) -> list[str]:
    """The lines after the edits. ValueError where they are not those that the edits were made for."""
    result = list(lines)
    for edit in sorted(edits, key=lambda edit: (edit.line, len(edit.old)), reverse=True):
        span = slice(edit.line - 1, edit.line - 1 + len(edit.old))
        if [line.rstrip() for line in result[span]] != [line.rstrip() for line in edit.old]:
            raise ValueError(f"line {edit.line} of {edit.file} has changed since the run: run it again")
        result[span] = edit.new
    return result


def digest(lines: Iterable[str]) -> str:
    """Tells whether a file has changed since it ran, without keeping its text in the report."""
    return hashlib.sha256("\n".join(lines).rstrip().encode(errors="backslashreplace")).hexdigest()[:16]
