"""Loading, reloading and unloading the extension."""

import os
import subprocess
import sys

import pytest
import torch
from magic.cells import HEALTHY, SETUP, UNCLEARED, codes
from shell import fresh_shell

import gradwidget


def hooks(ipython):
    return (
        {name: list(callbacks) for name, callbacks in ipython.events.callbacks.items()},
        list(ipython.input_transformers_cleanup),
        {
            kind: sorted(name for name in magics if "gradcheck" in name)
            for kind, magics in ipython.magics_manager.magics.items()
        },
        [name for name in vars(ipython) if "gradcheck" in name],
        [type(each).__name__ for each in ipython.configurables if "Gradcheck" in type(each).__name__],
    )


def test_loading_and_help_import_nothing_heavy():
    script = """
import sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in ("%load_ext gradwidget", "1 / 0", "pass", "%%gradcheck?", "%gradcheck explain graph-detached"):
    shell.run_cell(cell)
assert shell.find_cell_magic("gradcheck")
print(sorted({"torch", "numpy", "matplotlib", "ipywidgets", "jinja2"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"


def test_unloading_leaves_the_shell_as_it_was():
    with fresh_shell() as shell:
        before = hooks(shell.ipython)
        shell.must_run("%load_ext gradwidget", "%gradcheck on", "%reload_ext gradwidget", "%gradcheck on")
        assert hooks(shell.ipython) != before
        shell.must_run("%unload_ext gradwidget")
        assert hooks(shell.ipython) == before
        assert torch._C._len_torch_function_stack() == 0
        assert "not found" in str(shell.run("%%gradcheck\n1").error)


@pytest.mark.parametrize(
    "cell",
    [
        "%load_ext gradwidget",
        "%reload_ext gradwidget",
        "%unload_ext gradwidget\n%load_ext gradwidget",
        "%%capture\n%reload_ext gradwidget",
    ],
)
def test_one_report_however_often_it_was_loaded(shell, cell):
    shell.must_run(cell, cell)
    assert len(shell.run(f"%%gradcheck\n{HEALTHY}").shown) == 1


@pytest.mark.parametrize("magic", ["%unload_ext", "%reload_ext"])
def test_unloading_in_a_checked_cell_lets_go_of_torch(shell, magic):
    backward = torch.Tensor.backward
    ran = shell.run(f"%%gradcheck\n{magic} gradwidget\n{HEALTHY}\n'end'")
    assert (ran.value, ran.stderr, ran.shown) == ("end", "", [])
    assert (torch.Tensor.backward, torch._C._len_torch_function_stack()) == (backward, 0)


def test_configuration_file_loads_it_and_silences(tmp_path):
    settings = 'c.InteractiveShellApp.extensions = ["gradwidget"]\nc.Gradcheck.ignore = ["missing-zero-grad"]\n'
    (tmp_path / "profile_default").mkdir()
    (tmp_path / "profile_default" / "ipython_config.py").write_text(settings)
    command = [sys.executable, "-m", "IPython", "-c", f"%%gradcheck\n{SETUP}\n{UNCLEARED}"]
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert "silenced: 1 (missing-zero-grad)" in done.stdout


def test_reloading_keeps_the_configuration_and_the_last_report(shell):
    shell.must_run("%config Gradcheck.ignore = ['missing-zero-grad']")
    report = shell.check(HEALTHY)
    shell.must_run("%reload_ext gradwidget")
    assert gradwidget.last_report() is report
    assert codes(shell.check(UNCLEARED)) == []
