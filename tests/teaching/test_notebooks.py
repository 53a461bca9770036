import os
import re

import nbformat
import pytest
from teaching import course

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", course.NAMES)]
_INLINE = "module://matplotlib_inline.backend_inline"


def test_a_learner_can_work_through_it(name):
    notebook = course.worked_through(course.read(name))
    for cell in notebook.cells:
        # The answer that the hints hold back is needed below. test_lessons.py runs the cells with them.
        cell.source = cell.source.replace("--hints ", "")
    course.client(notebook).execute(env={**os.environ, "MPLBACKEND": _INLINE})

    assert course.solved(notebook) == [False, True] * len(course.exercises(course.read(name)))
    latest = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            _assert_true_of(latest, cell.source)
        elif "check" not in course.tags(cell):
            latest = course.shown(cell)
            raised = [each.ename for each in cell.outputs if each.output_type == "error"]
            assert raised == ["RuntimeError"] * ("raises-exception" in course.tags(cell)), cell.source


def _assert_true_of(output, prose):
    """Prose quotes the cell above it in curly quotes, or as "says `code` at line N"."""
    for quote in re.findall("“(.*?)”", prose):
        assert quote in output
    for code, line in re.findall(r"says `([a-z-]+)`(?: at line (\d+))?", prose):
        first = re.search(r"^(?:error|warning)\[([a-z-]+)\].*\n(?:    .*\n)*(?:  --> .*?, line (\d+))?", output, re.M)
        assert first[1] == code
        assert line in ("", first[2]), prose


def test_it_is_valid_and_has_no_outputs(name):
    notebook = course.read(name)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert code
    assert not [cell.source for cell in code if cell.outputs or cell.execution_count]
    assert "widgets" not in notebook.metadata


def test_its_links_lead_on_through_the_course(name):
    prose = "\n".join(cell.source for cell in course.read(name).cells if cell.cell_type == "markdown")
    linked = re.findall(r"\]\((.*?)\.ipynb\)", prose)
    at = course.NAMES.index(name)
    assert linked == (course.NAMES[1:] if at == 0 else [course.NAMES[(at + 1) % len(course.NAMES)]])
