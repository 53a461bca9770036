"""Reads the bug cases; tests/cases/README.md has their format."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from shell import PRELUDE, alarms, fresh_shell

from gradwidget.analysis import errors
from gradwidget.data.patch import applied

FOLDER = Path(__file__).parents[1] / "cases"
COMPARED_LONG_CASES = sorted(FOLDER.glob("long/*.py"))[::16]
_MARK = "  # <- cause"


class Case:
    def __init__(self, path):
        self.name, self.header, self._cells = path.stem, {}, defaultdict(list)
        cell = None
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# %% "):
                self._cells[line[5:].strip()].append(cell := [])
            elif cell is not None:
                cell.append(line)
            elif field := re.fullmatch(r"# (\w+): (.*)", line):
                self.header[field[1]] = field[2].strip()
        self.codes = set(re.findall(r"[\w-]+", self.header["expect"])) - {"none"}
        self.folder = path.parent.name
        self.is_compared = self.folder != "long" or path in COMPARED_LONG_CASES

    def has_raised(self, error):
        """Whether a report's error is the one in the header, as this version of torch words it."""
        text = self.header.get("raises")
        if not (text and error):
            return not (text or error)
        return text in error or errors.recognise(error) is errors.recognise(text) is not None

    def program(self, repaired=False):
        """(setup cells, checked cell, the magic's options)"""
        setup, check = ((repaired and self._cells[f"fixed {kind}"]) or self._cells[kind] for kind in ("setup", "check"))
        texts = ["\n".join(cell).replace(_MARK, "") for cell in (*setup, *check)]
        return texts[:-1], texts[-1], self.header.get("magic", "")

    def patched(self, patch):
        """The broken program with a patch applied. In[1] loads the extension, and In[2] is the prelude."""
        setup, cell, options = self.program()
        cells = {f"Cell In[{number}]": text for number, text in enumerate([*setup, f"%%gradcheck\n{cell}"], 3)}
        assert set(patch.files) <= cells.keys()
        edits = {name: [each for each in patch.edits if each.file == name] for name in cells}
        *setup, cell = ("\n".join(applied(text.split("\n"), edits[name])) for name, text in cells.items())
        return setup, cell.partition("\n")[2], options

    @property
    def proof(self):
        """For a silent bug, a cell whose value is true if the bug has shown."""
        return "\n".join(line for cell in self._cells["proof"] for line in cell)

    def skip_if_torch_lacks_the_bug(self, report):
        if self.proof and not alarms(report):
            setup, cell, _ = self.program()
            with fresh_shell(PRELUDE, *setup, cell) as shell:
                proof = shell.run(self.proof)
            assert proof.error is None
            if not proof.value:
                pytest.skip("this version of torch does not have the bug")

    @property
    def guilty(self):
        """(gutter number, text) of each line that is a right answer."""
        cells = [*self._cells["setup"], ["%%gradcheck", *self._cells["check"][0]]]
        lines = (each for cell in cells for each in enumerate(cell, 1))
        return [(number, line.replace(_MARK, "").strip()) for number, line in lines if _MARK in line]


ALL = [Case(path) for path in sorted(FOLDER.rglob("*.py"))]
