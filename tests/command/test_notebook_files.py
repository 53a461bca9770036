import subprocess

import nbformat
import pytest
from command.programs import HEALTHY, LOOP, SETUP
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import gradwidget


def notebook(*cells, **metadata):
    """A cell is its source, or its source and a tag."""
    code = [
        new_code_cell(each) if isinstance(each, str) else new_code_cell(each[0], metadata={"tags": each[1:]})
        for each in cells
    ]
    return nbformat.writes(new_notebook(cells=[new_markdown_cell("# é"), *code], metadata=metadata))


def test_healthy_notebook_reports_its_last_training_cell(command, tmp_path):
    content = notebook("%matplotlib inline\n%load_ext gradwidget", SETUP, "", "%%time\n" + LOOP, "print('end')")
    done = command("--save out.json a.ipynb", a_ipynb=content.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (done.code, done.out.endswith("end\n"), done.err.count("gradcheck:")) == (0, True, 1)
    assert gradwidget.load(tmp_path / "out.json").history.total_steps == 4


@pytest.mark.slow
@pytest.mark.parametrize("first", ["pass", "%reload_ext gradwidget", "%gradcheck off"])
def test_cause_in_an_earlier_cell_and_the_end_at_the_first_error(command, first):
    done = command(
        "a.ipynb", a_ipynb=notebook(first, SETUP, "loss = net(x).detach().sum()", "loss.backward()", "print('end')")
    )
    assert (done.code, "end" in done.out) == (1, False)
    assert done.err.index("RuntimeError") < done.err.index("--> Cell In[3], line 1\n")


@pytest.mark.slow
def test_alarm_is_saved_and_options_reach_checked_cells(command, tmp_path):
    piles_up = "%%gradcheck\n" + LOOP.replace("opt.zero_grad()", "pass")
    done = command("--save out.json a.ipynb", a_ipynb=notebook(SETUP, piles_up, LOOP))
    assert (done.code, done.out, done.err.count("gradcheck:")) == (1, "", 1)
    assert gradwidget.load(tmp_path / "out.json").findings[0].location.file == "Cell In[2]"
    assert command("--ignore missing-zero-grad a.ipynb").code == 0


def test_steps_end_the_whole_notebook(command):
    done = command("--steps 2 a.ipynb", a_ipynb=notebook(HEALTHY, "print('saved')"))
    assert (done.code, done.out) == (0, "")
    assert done.err.startswith("\ngradcheck: No fault was found in 2 steps")


def test_notebook_runs_in_its_own_folder(command):
    done = command(
        "course/a.ipynb", course__a_ipynb=notebook("import near\nprint(open('near.py').read())"), course__near_py="1"
    )
    assert (done.code, done.out) == (3, "1\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        (notebook("print('ran')")[:90], "damaged"),
        ("[]", "damaged"),
        ('{"nbformat": 4, "nbformat_minor": 5, "metadata": {}}', "damaged"),
        (notebook("print('ran')", "if"), "code cell 2 of a.ipynb has a syntax error in line 1"),
        (notebook("+".join(["1"] * 20_000)), "cannot compile code cell 1"),
        (notebook("'lone'").replace("lone", "\\ud800"), "cannot compile code cell 1"),
        (notebook("1", kernelspec={"name": "ir", "display_name": "R", "language": "R"}), "a notebook in R"),
    ],
    ids=range(8),
)
def test_bad_notebook_is_refused(command, content, words):
    done = command("a.ipynb", a_ipynb=content)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


PILES_UP = LOOP.replace("opt.zero_grad()", "pass")
NOISE = SETUP + "x = torch.ones(64, 3); y = torch.arange(64.0)[:, None] % 2\nfor _ in range(400):\n"
NOISE += "    opt.zero_grad(); torch.nn.functional.mse_loss(net(x), y).backward(); opt.step()"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cells", "code", "level", "lines"),
    [
        ("", (NOISE, HEALTHY), 3, "unknown", [1, 2]),
        ("", (HEALTHY, "prnt(net)", LOOP), 1, "unknown", [1, 2]),
        ("--keep-going", (HEALTHY, "prnt(net)", "if", LOOP), 1, "unknown", [1, 2, 3, 4]),
        ("", (["1 / 0", "raises-exception"], ["if", "raises-exception"], HEALTHY), 0, "healthy", [1, 2, 3]),
        ("", (["1 / 0", "skip-execution"], SETUP, PILES_UP), 1, "warning", [3]),
        ("", (SETUP, "%%gradcheck --steps 2\n" + LOOP, PILES_UP), 1, "warning", [2, 3]),
        ("", (HEALTHY, "%run fails.py"), 1, "unknown", [1, 2]),
        ("", ("%autosave 0\nfrom __future__ import annotations", HEALTHY, "exit()", "1 / 0"), 0, "healthy", [2]),
        ("", (SETUP, PILES_UP + "import os; os._exit(0)"), 1, "warning", [2]),
    ],
    ids=range(9),
)
def test_summary_and_the_worst_verdict(command, tmp_path, options, cells, code, level, lines):
    done = command(f"{options} --save r.json a.ipynb", a_ipynb=notebook(*cells), fails_py="raise ValueError")
    report = gradwidget.load(tmp_path / "r.json")
    assert (done.code, report.verdict.level) == (code, level), done.err
    assert [each.name for each in report.cells] == [f"Cell In[{number}]" for number in lines]
    summary = done.err.rpartition("The cells that trained or raised:\n")[2].splitlines()
    assert [line.split(":")[0].strip() for line in summary] == [*(each.name for each in report.cells), "verdict"]


def test_report_and_patch_cover_every_cell_and_the_outputs_stay(command, tmp_path):
    broken = SETUP + LOOP.replace("    opt.zero_grad()\n", "")
    content = nbformat.reads(notebook(broken, broken.replace("net", "other")), 4)
    content.cells[1].outputs.append(nbformat.v4.new_output("stream", text="a result"))
    done = command("--save r.json --save fix.patch a.ipynb", a_ipynb=nbformat.writes(content))
    files = [each.location.file for each in gradwidget.load(tmp_path / "r.json").findings]
    assert (files, "Since the last run" in done.err) == (["Cell In[1]", "Cell In[2]"], False)
    subprocess.run(done.err.split("apply it with `")[1].partition("`")[0], shell=True, cwd=tmp_path, check=True)
    assert "a result" in (tmp_path / "a.ipynb").read_text()
    assert command("a.ipynb").code == 0
