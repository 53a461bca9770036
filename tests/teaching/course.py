"""The notebooks as data, for the tests and for scripts/measure_notebooks.py."""

import copy
import re
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))


@dataclass(frozen=True)
class Exercise:
    name: str
    index: int  # of its cell; the check and the solution are the next two
    broken: str
    check: str
    solution: str


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def tags(cell):
    return cell.metadata.get("tags", [])


def exercises(notebook):
    cells = notebook.cells
    return [
        Exercise(
            re.search(r"-o (\w+)", cell.source)[1],
            index,
            cell.source,
            cells[index + 1].source,
            re.search(r"```python\n(.*?)\n```", cells[index + 2].source, re.DOTALL)[1],
        )
        for index, cell in enumerate(cells)
        if "exercise" in tags(cell)
    ]


def worked_through(notebook):
    """What a learner runs: each exercise as it comes and its check, and then its solution and the check again."""
    worked = copy.deepcopy(notebook)
    for exercise in reversed(exercises(notebook)):
        worked.cells[exercise.index + 3 : exercise.index + 3] = [
            nbformat.v4.new_code_cell(exercise.solution),
            nbformat.v4.new_code_cell(exercise.check, metadata={"tags": ["check"]}),
        ]
    return worked


def client(notebook):
    """Runs it in a real kernel, and raises on an error in a cell that is not tagged `raises-exception`."""
    return NotebookClient(notebook, timeout=180, resources={"metadata": {"path": FOLDER}})


def shown(cell):
    """What a cell that has run printed and displayed, as text."""
    return "\n".join(each.get("text") or each.get("data", {}).get("text/plain", "") for each in cell.outputs)


def solved(worked):
    """What each check said, in a notebook that has run."""
    return [shown(cell) == "✓ Solved." for cell in worked.cells if "check" in tags(cell)]
