"""Reads the bug cases; tests/cases/README.md has their format."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

from gradwidget.data.patch import applied

FOLDER = Path(__file__).parents[1] / "cases"
_MARK = "  # <- cause"
_FIELDS = {"expect", "raises", "magic", "severity", "verdict", "patch", "needs", "misses"}
_CELLS = {"setup", "check", "fixed setup", "fixed check", "setup diff", "check diff", "proof"}


class Program(NamedTuple):
    setup: tuple[str, ...]
    cell: str
    options: str


class Case:
    def __init__(self, path):
        self.name, self.folder = path.stem, path.parent.name
        head, *parts = re.split(r"(?m)^# %% (.+?) *\n", path.read_text(encoding="utf-8"))
        self.header = dict(re.findall(r"(?m)^# (\w+): *(.*?) *$", head))
        assert self.header.keys() <= _FIELDS and {*parts[::2]} <= _CELLS, f"{path} has an unknown field or cell"
        self.codes = set(re.findall(r"[\w-]+", self.header["expect"])) - {"none"}
        self._cells, self._twin = defaultdict(list), defaultdict(list)
        for kind, text in zip(parts[::2], parts[1::2], strict=True):
            lines = text.removesuffix("\n").split("\n")
            if kind.startswith("fixed "):
                self._cells[kind].append(lines)
                continue
            kind, is_diff = kind.removesuffix(" diff"), kind.endswith(" diff")
            self._cells[kind].append(_side(lines, without="+") if is_diff else lines)
            self._twin[kind].append(_side(lines, without="-") if is_diff else lines)
        self.proof = "\n".join(line for cell in self._cells["proof"] for line in cell)

    def program(self, repaired=False):
        setup, check = (
            (self._cells[f"fixed {kind}"] or self._twin[kind]) if repaired else self._cells[kind]
            for kind in ("setup", "check")
        )
        *setup, cell = ("\n".join(cell).replace(_MARK, "") for cell in (*setup, *check))
        return Program(tuple(setup), cell, self.header.get("magic", ""))

    @property
    def has_twin(self):
        return self.program(repaired=True) != self.program()

    def patched(self, patch, first_cell=3):
        """The broken program with a patch applied. In[1] loads the extension, and In[2] is the prelude."""
        setup, cell, options = self.program()
        cells = {f"Cell In[{at}]": text for at, text in enumerate([*setup, f"%%gradcheck\n{cell}"], first_cell)}
        assert set(patch.files) <= cells.keys()
        edits = {name: [each for each in patch.edits if each.file == name] for name in cells}
        *setup, cell = ("\n".join(applied(text.split("\n"), edits[name])) for name, text in cells.items())
        return Program(tuple(setup), cell.partition("\n")[2], options)

    @property
    def guilty(self):
        """(gutter number, text) of each line that is a right answer."""
        cells = [*self._cells["setup"], ["%%gradcheck", *self._cells["check"][0]]]
        lines = (each for cell in cells for each in enumerate(cell, 1))
        return [(number, line.replace(_MARK, "").strip()) for number, line in lines if _MARK in line]


def _side(diff, without):
    assert all(line[:2] in ("", "  ", "+ ", "- ") for line in diff), diff
    return [line[2:] for line in diff if not line.startswith(without)]


def _quick(cases):
    """Of each folder but that of the long runs, the first case of each code and the first few correct programs."""
    seen = Counter()
    for case in cases:
        seen[kind := (case.folder, min(case.codes, default=""))] += 1
        if case.folder == "patches" or (
            case.folder not in ("long", "finetuning") and seen[kind] <= (1 if case.codes else 5)
        ):
            yield case


ALL = [Case(path) for path in sorted(FOLDER.rglob("*.py"))]
QUICK = set(_quick(ALL))


def parameters(cases):
    def marks(case):
        return [pytest.mark.frameworks] if case.folder == "finetuning" else [] if case in QUICK else [pytest.mark.slow]

    return [pytest.param(case, id=case.name, marks=marks(case)) for case in cases]
