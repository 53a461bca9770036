import nbformat
import pytest
from command.programs import HEALTHY, LOOP, SETUP
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import gradwidget


def notebook(*cells, **metadata):
    return nbformat.writes(
        new_notebook(cells=[new_markdown_cell("# é"), *map(new_code_cell, cells)], metadata=metadata)
    )


def test_healthy_notebook_reports_its_last_training_cell(command, tmp_path):
    content = notebook("%matplotlib inline\n%load_ext gradwidget", SETUP, "", "%%time\n" + LOOP, "print('end')")
    done = command("--save out.json a.ipynb", a_ipynb=content.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (done.code, done.out.endswith("end\n"), done.err.count("gradcheck:")) == (0, True, 1)
    assert gradwidget.load(tmp_path / "out.json").history.total_steps == 4


@pytest.mark.parametrize("first", ["pass", "%reload_ext gradwidget", "%gradcheck off"])
def test_cause_in_an_earlier_cell_and_the_end_at_the_first_error(command, first):
    done = command(
        "a.ipynb", a_ipynb=notebook(first, SETUP, "loss = net(x).detach().sum()", "loss.backward()", "print('end')")
    )
    assert (done.code, "end" in done.out) == (1, False)
    assert done.err.index("RuntimeError") < done.err.index("--> Cell In[3], line 1\n")


def test_first_alarm_is_saved_and_options_reach_checked_cells(command, tmp_path):
    piles_up = "%%gradcheck\n" + LOOP.replace("opt.zero_grad()", "pass")
    done = command("--save out.json a.ipynb", a_ipynb=notebook(SETUP, piles_up, LOOP))
    assert (done.code, done.out, done.err.count("gradcheck:")) == (1, "", 1)
    assert gradwidget.load(tmp_path / "out.json").findings[0].location.file == "Cell In[2]"
    assert command("--ignore missing-zero-grad a.ipynb").code == 0


def test_steps_end_the_whole_notebook(command):
    done = command("--steps 2 a.ipynb", a_ipynb=notebook(HEALTHY, "print('saved')"))
    assert (done.code, done.out) == (0, "")
    assert done.err.startswith("\ngradcheck: Healthy: no problem in 2 steps")


def test_notebook_runs_in_its_own_folder(command):
    done = command(
        "course/a.ipynb", course__a_ipynb=notebook("import near\nprint(open('near.py').read())"), course__near_py="1"
    )
    assert (done.code, done.out) == (3, "1\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        (notebook("print('ran')")[:90], "damaged"),
        ("[]", "damaged"),
        ('{"nbformat": 4, "nbformat_minor": 5, "metadata": {}}', "damaged"),
        (notebook("print('ran')", "if"), "code cell 2 of a.ipynb has a syntax error in line 1"),
        (notebook("1", kernelspec={"name": "ir", "display_name": "R", "language": "R"}), "a notebook in R"),
    ],
    ids=range(6),
)
def test_bad_notebook_is_refused(command, content, words):
    done = command("a.ipynb", a_ipynb=content)
    assert (done.code, done.out) == (2, "")
    assert words in done.err
