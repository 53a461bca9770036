"""`%gradcheck fix`."""

import sys
from types import SimpleNamespace

import pytest
from magic.cells import BROKEN, CLEARED, HEALTHY, UNCLEARED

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

TWO_BUGS = """\
%%gradcheck
body = nn.Linear(3, 3)
opt = torch.optim.SGD([*body.parameters(), *net.parameters()], lr=0.01)
for step in range(3):
    features = body(x).detach()
    loss = net(features).pow(2).mean()
    loss.backward()
    opt.step()"""


def fix(shell):
    """What it printed, and the new cell."""
    shell.ipython.rl_next_input = None
    ran = shell.run("%gradcheck fix")
    assert ran.error is None, ran.stderr
    return " ".join(ran.printed.split()), shell.ipython.rl_next_input


def refusal(shell):
    said, cell = fix(shell)
    assert cell is None
    return said


def in_place(kernel, cell, cell_id=None):
    """What it printed, and the text that takes the cell's place."""
    ran = kernel.run(cell, cell_id=cell_id)
    (payload,) = ran.reply["payload"]
    assert (ran.reply["status"], payload["replace"], ran.shown) == ("ok", True, [])
    return " ".join(ran.stream("stdout").split()), payload["text"]


def test_it_hands_over_the_cell_and_runs_nothing(shell):
    shell.run(f"# mine\n%%gradcheck -o report\nruns = [1]\n{BROKEN}")
    shell.variables["runs"].clear()
    said, cell = fix(shell)
    assert (cell, shell.variables["runs"]) == (f"# mine\n%%gradcheck -o report\nruns = [1]\n{HEALTHY}", [])
    assert "The next prompt holds" in said
    shell.must_run(cell)
    assert shell.variables["report"].changes.endswith("fixed: `graph-detached`.")


def test_it_names_the_cells_to_run_again_and_following_it_works(shell):
    cells = [CLASS, "net = Net()", "unrelated = 1", "opt = torch.optim.SGD(net.parameters(), lr=0.01)"]
    training = "%%gradcheck\n" + CLEARED.partition("\n")[2]
    first = shell.ipython.execution_count
    shell.must_run(*cells, training)
    said, cell = fix(shell)
    assert f"In[{first}], then Cell In[{first + 1}], then Cell In[{first + 3}], then Cell In[{first + 4}]." in said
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


@pytest.mark.slow
def test_in_a_notebook_it_changes_only_the_cell_that_it_stands_in(kernel):
    first = kernel.run(HELPER)
    checked = kernel.run(USE)
    alone = kernel.run("%gradcheck fix")
    assert (alone.reply["status"], alone.reply["payload"]) == ("ok", [])
    assert f"as a new first line of {first.label} (`def loss_of(out):`), and run that cell" in alone.stream("stdout")
    said, cell = in_place(kernel, f"%gradcheck fix\n{HELPER}\n1 / 0")
    assert cell == HELPER.replace(".detach()", "") + "\n1 / 0"
    assert f"Run this cell, then {checked.label}." in said


@pytest.mark.slow
def test_all_the_fixes_of_a_cell_come_together_and_newer_code_stays(kernel):
    kernel.run(TWO_BUGS, cell_id="loop")
    newer = TWO_BUGS.replace("body = ", "losses = []\nbody = ") + "\n    losses.append(loss.item())"
    _, cell = in_place(kernel, f"%gradcheck fix\n{newer}", "loop")
    assert cell.replace("    opt.zero_grad()\n", "") == newer.replace(".detach()", "")
    assert "fixed: `graph-detached`, `missing-zero-grad`." in kernel.run(cell, cell_id="loop").reports[0]


@pytest.mark.slow
def test_a_line_that_was_edited_since_is_never_overwritten(kernel):
    kernel.run(TWO_BUGS)
    newer = TWO_BUGS.replace("body(x).detach()", "body(2 * x).detach()")
    said, cell = in_place(kernel, f"%gradcheck fix\n{newer}")
    assert ("body(2 * x).detach()" in cell, cell.count("zero_grad"), "was left out" in said) == (True, 1, True)
    said, again = in_place(kernel, f"{cell}\n%gradcheck fix")
    assert (again, "Nothing was edited" in said) == (cell, True)


@pytest.mark.slow
def test_it_leads_from_one_cell_to_the_next(kernel):
    kernel.run(CLASS + "\nnet = Net()")
    loop = kernel.run(f"%%gradcheck\n{UNCLEARED}")
    said, _ = in_place(kernel, f"%gradcheck fix\n{CLASS}\nnet = Net()")
    assert f"Next, type `%gradcheck fix` as a new first line of {loop.label}" in said
    said, _ = in_place(kernel, f"%gradcheck fix\n%%gradcheck\n{UNCLEARED}")
    assert f"Run the repaired Cell In[{loop.reply['execution_count'] - 1}], then this cell." in said


@pytest.mark.parametrize("magic", ["", "%%gradcheck\n", "%%time\n"])
def test_a_leftover_line_lets_its_cell_run_as_usual(shell, magic):
    shell.check(HEALTHY)
    shell.ipython.rl_next_input = None
    ran = shell.run(f"%gradcheck fix\n{magic}done = True\n{HEALTHY}")
    assert (ran.error, shell.variables["done"], shell.ipython.rl_next_input) == (None, True, None)
    assert ("nothing to fix" in ran.printed, len(ran.shown)) == (True, "gradcheck" in magic)


@pytest.mark.parametrize("has_scratch_cells", [True, False])
def test_in_colab_the_code_comes_in_a_scratch_cell_or_is_printed(shell, monkeypatch, has_scratch_cells):
    scratch = []
    front_end = SimpleNamespace(create_scratch_cell=scratch.append) if has_scratch_cells else SimpleNamespace()
    monkeypatch.setitem(sys.modules, "google.colab._frontend", front_end)
    shell.run(f"%%gradcheck\n{BROKEN}")
    monkeypatch.setattr(type(shell.ipython), "__module__", "google.colab._shell")
    printed = shell.run("%gradcheck fix").printed
    assert f"%%gradcheck\n{HEALTHY}" in (scratch if has_scratch_cells else printed)
    assert "Paste it over all of Cell In[" in printed
