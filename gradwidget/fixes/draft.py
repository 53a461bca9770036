"""One cell or file with changes pending. Text that no change touches stays as it was typed."""

import ast
import bisect
import difflib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from gradwidget.data.patch import Edit
from gradwidget.data.trace import Source
from gradwidget.source.scopes import parsed


class NoPatch(Exception):
    """The source does not have the form for which the edit is known to be right."""


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Draft:
    def __init__(self, source: Source) -> None:
        if not source.is_as_typed:
            raise NoPatch("IPython has joined lines of this cell.")
        self.source = source
        self.text = "\n".join(source.lines) + "\n"
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in source.lines)]
        self._splices: list[Splice] = []
        self.meant: set[ast.stmt] = set()  # the statements that were to change; of one with a block, only its head
        self.quoted: set[str] = set()  # the expressions that were read, to be used in new code

    def span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, (ast.expr, ast.stmt, ast.keyword, ast.arg))
        start = self._offset(node.lineno, node.col_offset)
        if decorators := getattr(node, "decorator_list", None):
            start = self.text.rindex("@", 0, self.span(decorators[0])[0])
        return start, self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def line_span(self, node: ast.AST) -> tuple[int, int]:
        """The whole lines that a node stands on, with the last one's line end."""
        start, end = self.span(node)
        return self.text.rfind("\n", 0, start) + 1, self.text.index("\n", end) + 1

    def read(self, start: int, end: int) -> str:
        """This stretch, with the changes made inside it so far."""
        return self._joined(start, end, [each for each in self._splices if _is_inside(each, start, end)])

    def splice(self, start: int, end: int, text: str) -> None:
        """Changes inside the stretch are dropped: `read` has handed them to whoever wrote `text`."""
        if Splice(start, end, text) in self._splices:
            return
        self._splices = [each for each in self._splices if not _is_inside(each, start, end)]
        if any(each.start < end and start < each.end for each in self._splices):
            raise NoPatch("Two of its changes overlap.")
        self._splices.append(Splice(start, end, text))

    def needs_brackets(self, start: int, end: int, text: str) -> bool:
        bare, bracketed = (parsed(self.text[:start] + each + self.text[end:]) for each in (text, f"({text})"))
        return bracketed is not None and (bare is None or ast.dump(bare) != ast.dump(bracketed))

    def holds(self, text: str) -> bool:
        """Whether this is part of the new code."""
        return any(text in each.text for each in self._splices)

    def result(self) -> str:
        return self._joined(0, len(self.text), self._splices)

    def edits(self) -> Iterator[Edit]:
        for first, end, splices in self._stretches():
            new = self._joined(self._starts[first], self._starts[end], splices).split("\n")[:-1]
            matcher = difflib.SequenceMatcher(None, self.source.lines[first:end], new, autojunk=False)
            for tag, start, stop, *added in matcher.get_opcodes():
                if tag != "equal":
                    yield self._as_typed(first + start, first + stop, new[slice(*added)])

    def _stretches(self) -> list[tuple[int, int, list[Splice]]]:
        """The runs of lines that splices touch. Each is compared by itself, so a moved line is the one shown."""
        found: list[tuple[int, int, list[Splice]]] = []
        for each in sorted(self._splices, key=lambda each: each[:2]):
            first = bisect.bisect_right(self._starts, each.start) - 1
            is_whole = each.start == self._starts[first] and each.end in self._starts and each.text[-1:] in ("", "\n")
            end = bisect.bisect_right(self._starts, each.end) - is_whole
            if found and first <= found[-1][1]:
                first, before, splices = found.pop()
                found.append((first, max(before, end), [*splices, each]))
            else:
                found.append((first, end, [each]))
        return found

    def _as_typed(self, start: int, end: int, new: list[str]) -> Edit:
        source, margin = self.source, self._margin()
        old = source.shown[start + source.offset : end + source.offset]
        expected = [line.rstrip() and margin + line.rstrip() for line in source.lines[start:end]]
        if [line.rstrip() for line in old] != expected:
            raise NoPatch("IPython rewrote the line, as it does a magic or a pasted prompt.")
        return Edit(source.label, start + source.offset + 1, old, tuple(line and margin + line for line in new))

    def _margin(self) -> str:
        """The indentation of a whole cell, which IPython takes off."""
        pairs = zip(self.source.lines, self.source.shown[self.source.offset :], strict=False)
        for own, typed in ((own.rstrip(), typed.rstrip()) for own, typed in pairs):
            if own and not own.lstrip().startswith("#") and typed.endswith(own):
                if (margin := typed.removesuffix(own)).strip():
                    raise NoPatch("The cell was pasted with prompts.")
                return margin
        return ""

    def _joined(self, start: int, end: int, splices: list[Splice]) -> str:
        parts = []
        for each in sorted(splices, key=lambda each: each[:2]):
            parts += [self.text[start : each.start], each.text]
            start = each.end
        return "".join(parts) + self.text[start:end]

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in bytes."""
        return self._starts[line - 1] + len(self.source.lines[line - 1].encode()[:column].decode())


def _is_inside(splice: Splice, start: int, end: int) -> bool:
    """An insertion at either end of a stretch stands beside it."""
    if splice.start == splice.end:
        return start < splice.start < end
    return start <= splice.start and splice.end <= end
