"""A wheel and a git URL install, and work away from the checkout. Both reuse this environment's dependencies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.install]
ROOT = Path(__file__).parents[2]
USE = """
import importlib.metadata, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext gradwidget").raise_error()
shell.run_cell("%%gradcheck\\nimport torch\\nw = torch.ones(2, requires_grad=True)\\nw.detach().sum().backward()")
import gradwidget
assert gradwidget.__file__.startswith(sys.argv[1]), gradwidget.__file__
assert str(importlib.metadata.distribution("gradwidget").locate_file("")).startswith(sys.argv[1])
gradwidget.last_report().save("report.html")
gradwidget.last_report().widget()
"""


def run(*command, cwd, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(package):
    return {each.relative_to(package) for each in package.rglob("*.*") if "__pycache__" not in each.parts}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit of its own, so that the tests see what has not been committed yet."""
    copy = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "gradwidget", copy / "gradwidget")
    for each in ROOT.iterdir():
        if each.is_file() and each.name != ".git":
            shutil.copy(each, copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy the working tree"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_is_whole_and_diagnoses_a_cell(repository, tmp_path, source):
    requirement, target = f"git+{repository.as_uri()}", tmp_path / "site-packages"
    if source == "wheel":  # by way of the source archive, as a release is built
        run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
        (requirement,) = tmp_path.glob("gradwidget-*-py3-none-any.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, requirement, cwd=tmp_path)
    assert files_in(target / "gradwidget") == files_in(repository / "gradwidget")

    printed = run(sys.executable, "-c", USE, target, cwd=tmp_path, PYTHONPATH=str(target), IPYTHONDIR=str(tmp_path))
    assert "error[graph-detached]" in printed
    assert "w.detach()" in (tmp_path / "report.html").read_text(encoding="utf-8")

    (tmp_path / "train.py").write_text("import torch\ntorch.ones(2, requires_grad=True).sum().backward()")
    command = (target / "bin" / "gradwidget", "--save", "script.txt", "train.py")
    run(*command, cwd=tmp_path, PYTHONPATH=str(target))
    assert "No fault was found" in (tmp_path / "script.txt").read_text()
