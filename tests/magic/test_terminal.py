"""Terminal IPython, typed into and given a file."""

import os
import subprocess
import sys

import pytest
from magic.cells import BROKEN, GUILTY, HEALTHY, SETUP

pexpect = pytest.importorskip("pexpect")
IPYTHON = ["-m", "IPython", "--no-banner", "--colors=nocolor", "--no-confirm-exit", "--ext=gradwidget"]


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    home = tmp_path_factory.mktemp("terminal")
    environment = {**os.environ, "IPYTHONDIR": str(home), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    child = pexpect.spawn(
        sys.executable, IPYTHON, cwd=home, env=environment, encoding="utf-8", timeout=90, dimensions=(50, 200)
    )
    try:
        child.expect_exact(PROMPT)
        enter(child, SETUP)
        yield child
    finally:
        child.close(force=True)


# The prompt is drawn again at every key, but bracketed paste is switched on once for each cell, and off when it runs.
PROMPT, RUNNING = "\x1b[?2004h", "\x1b[?2004l"


def start(child, cell):
    child.send(f"\x1b[200~{cell}\n\n\x1b[201~\r")
    child.expect_exact(RUNNING)


def output(child):
    child.expect_exact(PROMPT)
    return child.before


def enter(child, cell):
    start(child, cell)
    return output(child)


def test_error_once_and_then_the_text_report(terminal):
    printed = enter(terminal, f"%%gradcheck\n{BROKEN}")
    assert printed.count("Traceback") == 1
    assert printed.index("Traceback") < printed.index("error[graph-detached]")
    assert f"   3 |  {GUILTY}" in printed
    assert "--> Cell In[" in printed
    assert printed.index("net.weight  ") < printed.index("error[graph-detached]")
    assert "<div" not in printed
    assert "error[" in enter(terminal, "%gradcheck")


def test_typed_line_by_line_it_waits_for_the_body(terminal):
    terminal.send("\r".join(["%%gradcheck --widget", *HEALTHY.splitlines(), "6 * 7", "", ""]))
    terminal.send("\r")
    terminal.expect_exact(RUNNING)
    printed = output(terminal)
    assert "42" in printed
    assert "gradcheck: No fault was found" in printed
    terminal.send("\x1b[200~'in' + 'step'\x1b[201~\r")  # whichever spare Enter is left, read up to here
    terminal.expect_exact("instep")
    output(terminal)


@pytest.mark.parametrize("pause", ["time.sleep(0.01)", "await asyncio.sleep(0.01)"])
def test_control_c(terminal, pause):
    start(terminal, f"%%gradcheck\nimport asyncio, time\n{HEALTHY}\nprint('wait' + 'ing')\nwhile True: {pause}")
    terminal.expect_exact("waiting")
    terminal.sendintr()
    assert "gradcheck: Interrupted after 1 step" in output(terminal)
    assert "stack 0" in enter(terminal, "print(f'stack {torch._C._len_torch_function_stack()}')")


def test_file_run_from_the_command_line(tmp_path):
    (tmp_path / "train.ipy").write_text(f"%%gradcheck\n{SETUP}\n{HEALTHY}\n")
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, *IPYTHON, "train.ipy"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("gradcheck: No fault was found") == 1
