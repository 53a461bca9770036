"""`--save fix.patch`, judged by git itself."""

import subprocess

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import gradwidget

BROKEN = """import torch
net = torch.nn.Linear(2, 1)  # café
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for étape in range(2):
    opt.zero_grad()
    coût = "é" and net(torch.ones(2)).detach().sum()  # à voir
    coût.backward()
    opt.step()
"""
FORMS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
}


def git_apply(folder, patch="fix.patch"):
    done = subprocess.run(["git", "apply", patch], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("form", FORMS)
def test_git_applies_it_and_nothing_else_changes(command, tmp_path, form):
    assert command("--save fix.patch train.py", train_py=FORMS[form](BROKEN)).code == 1
    assert (tmp_path / "train.py").read_bytes() == FORMS[form](BROKEN)
    git_apply(tmp_path)
    assert (tmp_path / "train.py").read_bytes() == FORMS[form](BROKEN.replace(".detach()", ""))


def test_line_added_below_a_last_line_without_an_end(command, tmp_path):
    whole = BROKEN.replace(".detach()", "").replace("range(2)", "range(4)").replace("\n", "\r\n").rstrip()
    command("--save fix.patch train.py", train_py=whole.rpartition("\r\n")[0])
    git_apply(tmp_path)
    assert (tmp_path / "train.py").read_bytes() == whole.encode()


def test_cause_in_another_file_of_a_script_that_changes_folder(command, tmp_path):
    helper = "def score(net, x):\n    return net(x).detach().sum()\n"
    script = "import os, torch, helper\nos.chdir('/')\nhelper.score(torch.nn.Linear(1, 1), torch.ones(1)).backward()\n"
    command("--save fix.patch src/train.py", src__train_py=script, src__helper_py=helper)
    git_apply(tmp_path)
    assert (tmp_path / "src" / "helper.py").read_text() == helper.replace(".detach()", "")


def test_notebook_file(command, tmp_path):
    def notebook(code):
        first, _, second = code.partition("for ")
        cells = [new_markdown_cell("é", id="a"), new_code_cell(first, id="b"), new_code_cell(f"for {second}", id="c")]
        return nbformat.writes(new_notebook(cells=cells)) + "\n"

    command("--save fix.patch lesson.ipynb", lesson_ipynb=notebook(BROKEN))
    git_apply(tmp_path)
    assert (tmp_path / "lesson.ipynb").read_text(encoding="utf-8") == notebook(BROKEN.replace(".detach()", ""))


def test_healthy_run_leaves_an_empty_diff_and_says_so(command, tmp_path):
    done = command("--save fix.patch train.py", train_py=BROKEN.replace(".detach()", ""))
    assert (done.code, (tmp_path / "fix.patch").read_text()) == (0, "")
    assert "no finding has a patch" in done.err


def test_saved_report_gives_the_diff_until_the_source_changes(command, tmp_path, monkeypatch):
    command("--save report.json train.py", train_py=BROKEN)
    monkeypatch.chdir(tmp_path)
    report = gradwidget.load("report.json")
    report.save("fix.patch")
    before = (tmp_path / "fix.patch").read_bytes()
    (tmp_path / "train.py").write_text(BROKEN.replace("0.1", "0.2"), encoding="utf-8")
    with pytest.raises(ValueError, match=r"train\.py has changed since the run"):
        report.save("fix.patch")
    (tmp_path / "train.py").unlink()
    with pytest.raises(ValueError, match="cannot be read"):
        report.save("fix.patch")
    assert (tmp_path / "fix.patch").read_bytes() == before
