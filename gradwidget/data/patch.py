"""The edits of the user's source that remove a cause. This is part of the saved format."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# A report holds no source that it does not show, and so no patch that is too large to show whole.
MOST_ROWS, LONGEST_ROW = 120, 1000


@dataclass(frozen=True)
class Edit:
    """Whole lines, as typed and without line ends. With no `old` lines, the `new` ones go above `line`."""

    file: str  # "Cell In[3]", or a path
    line: int  # as the cell's gutter shows it
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Excerpt:
    """Unchanged lines beside an edit, as they ran."""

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
    digests: dict[str, str] = field(default_factory=dict, hash=False)  # of each edited cell and file

    @property
    def files(self) -> list[str]:
        """The cells and files that it edits."""
        return list(dict.fromkeys(edit.file for edit in self.edits))

    @property
    def cells(self) -> list[str]:
        return [file for file in self.files if is_cell(file)]

    def is_for(self, cell: str, text: str) -> bool:
        """Whether this is the text that one of `cells` had when it ran."""
        return digest(lines_of(text)) == self.digests.get(cell)

    def repaired(self, cell: str, text: str) -> str:
        """The text of one of `cells` after the edits, with its magic line."""
        return "\n".join(applied(lines_of(text), [edit for edit in self.edits if edit.file == cell])).rstrip()

    def hunks(self) -> list[Hunk]:
        """The diff, with an unchanged line around each edit. Edits that are close together share a hunk."""
        return [Hunk(file, tuple(rows)) for file in self.files for rows in self._runs(file)]

    def _runs(self, file: str) -> Iterator[list[Row]]:
        known = {n: text for each in self.excerpts if each.file == file for n, text in enumerate(each.lines, each.line)}

        def unchanged(start: int, stop: int) -> list[Row]:
            return [Row(" ", line, known[line]) for line in range(start, stop) if line in known]

        rows: list[Row] = []
        end = 0
        for edit in sorted((each for each in self.edits if each.file == file), key=lambda each: each.line):
            if rows and edit.line - end > 2:
                yield [*rows, *unchanged(end, end + 1)]
                rows = []
            rows += unchanged(end if rows else edit.line - 1, edit.line)
            rows += [Row("-", line, text) for line, text in enumerate(edit.old, edit.line)]
            rows += [Row("+", None, text) for text in edit.new]
            end = edit.line + len(edit.old)
        yield [*rows, *unchanged(end, end + 1)]


def compatible(patches: Iterable[Patch]) -> list[Patch]:
    """A patch is left out whole where it touches the lines of an earlier one."""
    chosen: list[Patch] = []
    for patch in patches:
        taken = [edit for each in chosen for edit in each.edits]
        if not any(_overlap(edit, other) for edit in patch.edits for other in taken if edit != other):
            chosen.append(patch)
    return chosen


def joined(patches: Iterable[Patch]) -> Patch:
    """Those that are compatible, as one."""
    chosen = compatible(patches)
    return Patch(
        tuple(dict.fromkeys(edit for each in chosen for edit in each.edits)),
        tuple(excerpt for each in chosen for excerpt in each.excerpts),
        tuple(sorted({cell for each in chosen for cell in each.rerun}, key=lambda cell: (len(cell), cell))),
        {file: known for each in chosen for file, known in each.digests.items()},
    )


def _overlap(one: Edit, other: Edit) -> bool:
    return one.file == other.file and one.line < other.line + len(other.old) and other.line < one.line + len(one.old)


def lines_of(text: str) -> tuple[str, ...]:
    """As Python's compiler counts them; `str.splitlines` differs."""
    return tuple(re.split(r"\r\n|\r|\n", text)) if text else ()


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
