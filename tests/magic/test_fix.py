"""`%gradcheck fix`."""

import sys

import pytest
from IPython.core.error import UsageError
from magic.cells import BROKEN, CLEARED, HEALTHY

import gradwidget
from gradwidget import session

HELPER = "def loss_of(out):\n    return out.detach().sum()  # mine"
USE = "%%gradcheck\nloss_of(net(x)).backward()"
CLASS = """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(3, 3), nn.Linear(3, 1)

    def forward(self, x):
        return self.head(self.body(x).detach())"""


def fix(shell):
    """What it printed, and the new cell."""
    shell.ipython.rl_next_input = None
    ran = shell.run("%gradcheck fix")
    assert ran.error is None, ran.stderr
    return " ".join(ran.printed.split()), shell.ipython.rl_next_input


def refusal(shell):
    shell.ipython.rl_next_input = None
    error = shell.run("%gradcheck fix").error
    assert (type(error), shell.ipython.rl_next_input) == (UsageError, None)
    return str(error)


def test_it_hands_over_the_cell_and_runs_nothing(shell):
    shell.run(f"# mine\n%%gradcheck -o report\nruns = [1]\n{BROKEN}")
    shell.variables["runs"].clear()
    said, cell = fix(shell)
    assert (cell, shell.variables["runs"]) == (f"# mine\n%%gradcheck -o report\nruns = [1]\n{HEALTHY}", [])
    assert "Run the new cell. The new report" in said
    shell.must_run(cell)
    assert shell.variables["report"].changes.endswith("fixed: `graph-detached`.")


def test_it_names_the_cells_to_run_again_and_following_it_works(shell):
    cells = [CLASS, "net = Net()", "unrelated = 1", "opt = torch.optim.SGD(net.parameters(), lr=0.01)"]
    training = "%%gradcheck\n" + CLEARED.partition("\n")[2]
    first = shell.ipython.execution_count
    shell.must_run(*cells, training)
    said, cell = fix(shell)
    assert f"Run the new cell, then Cell In[{first + 1}], then Cell In[{first + 3}], then Cell In[{first + 4}]." in said
    shell.must_run(cell, cells[1], cells[3], training)
    assert gradwidget.last_report().changes.endswith("fixed: `graph-detached`.")


def test_it_refuses_a_cell_that_was_edited_since(shell):
    long = f"a = 1\nb = 2\n{HELPER}"
    shell.must_run(long)
    shell.run(USE)
    shell.must_run(long.replace("sum", "mean"))
    assert "has changed since the report" in refusal(shell)


def test_it_says_when_the_repair_has_already_run(shell):
    shell.must_run(HELPER)
    shell.run(USE)
    shell.must_run(fix(shell)[1])
    assert "has already run" in refusal(shell)


def test_a_file_is_left_alone_and_refused_once_it_has_changed(shell, tmp_path, monkeypatch):
    path = tmp_path / "losses.py"
    path.write_bytes(content := b"\xef\xbb\xbf" + HELPER.replace("\n", "\r\n").encode())
    monkeypatch.syspath_prepend(tmp_path)
    shell.must_run("from losses import loss_of")
    del sys.modules["losses"]
    shell.run(USE)
    said, cell = fix(shell)
    assert (cell, path.read_bytes()) == (None, content)
    assert "+ return out.sum() # mine" in said
    assert "git apply" in said
    path.write_text(f"import math\n{HELPER}")
    assert "losses.py has changed" in refusal(shell)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("pass", "no report yet"),
        (f"%%gradcheck\n{HEALTHY}", "nothing to fix"),
        ("%%gradcheck\nnet(x).argmax().float().backward()", "no ready-made edit for non-differentiable-op"),
    ],
)
def test_without_a_patch_it_says_why(shell, monkeypatch, cell, words):
    monkeypatch.setattr(session, "_last", None)
    shell.run(cell)
    assert words in refusal(shell)


def test_under_watching_one_line_confirms_the_fix(shell):
    shell.must_run("%gradcheck on")
    shell.run(BROKEN)
    (shown,) = shell.run(fix(shell)[1]).shown
    assert shown["text/plain"] == "gradcheck: Since the last run of this cell, fixed: `graph-detached`."
