"""The judges of the cases must themselves be able to say no."""

import pytest
from diagnoses import casebook, scoring, stored

from gradwidget.rules import all_rules

CASE = """\
# expect: graph-detached
# %% setup
net, x = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 1)), torch.randn(8, 3)
# %% check diff
- hidden = net[0](x).detach()  # <- cause
+ hidden = net[0](x)

  net[1](hidden).square().mean().backward()
"""
IN_FULL = (
    CASE.partition("# %% check")[0]
    + """\
# %% check
hidden = net[0](x).detach()  # <- cause

net[1](hidden).square().mean().backward()
# %% fixed check
hidden = net[0](x)

net[1](hidden).square().mean().backward()
"""
)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "case.py").write_text(text)
        return casebook.Case(tmp_path / "case.py")

    return read


def test_diff_and_whole_cells_say_the_same(read):
    short, long = read(CASE), read(IN_FULL)
    assert (short.program(), short.program(True), short.guilty) == (long.program(), long.program(True), long.guilty)
    assert short.has_twin and short.guilty == [(2, "hidden = net[0](x).detach()")]


@pytest.mark.parametrize(
    ("old", "new", "missed"),
    [
        ("# %% setup", "# patch: twin\n# %% setup", set()),
        ("# %% setup", "# patch: none\n# %% setup", {"patch"}),
        ("# %% setup", "# severity: note\n# %% setup", {"cause"}),
        ("graph-detached", "grad-mode-off", {"cause"}),
        ("graph-detached", "none", {"cause"}),
        ("  # <- cause\n+ hidden = net[0](x)\n\n", "\n+ hidden = net[0](x)\n    # <- cause\n", {"line"}),
    ],
)
def test_report_is_held_to_the_header_and_the_marks(read, old, new, missed):
    case = read(CASE.replace(old, new))
    assert scoring.misses(case, stored.report_of(case.program())) == missed


@pytest.mark.parametrize(
    ("edit", "proof", "words"),
    [
        (".clone()", "", None),
        (".detach().numpy()", "", "raises"),
        (".detach().requires_grad_()", "", "learn in the twin"),
        (" * 2", "", "the twin's numbers"),
        (".clone()", "# %% proof\nhidden.grad_fn.name() == 'CloneBackward0'\n", "proof"),
    ],
)
def test_plain_pytorch_rejects_a_patch_that_is_no_repair(read, edit, proof, words):
    case = read(CASE + proof)
    program = case.program()
    fault = scoring.fault_of_patch(case, program._replace(cell=program.cell.replace(".detach()", edit)))
    assert words in fault if words else fault is None


def test_quick_cases_cover_every_group_of_rules_and_every_folder_of_short_cases():
    groups = {code: rule.check.__module__.split(".")[2] for code, rule in all_rules().items()}
    assert {groups[code] for case in casebook.QUICK for code in case.codes & groups.keys()} == set(groups.values())
    assert {case.folder for case in casebook.QUICK} == {case.folder for case in casebook.ALL} - {"long", "finetuning"}


def test_trace_is_recorded_once_and_anew_when_what_makes_it_changes(tmp_path, monkeypatch):
    runs, maker = tmp_path / "runs", tmp_path / "maker.py"
    program = casebook.Program((), f"with open({str(runs)!r}, 'a') as file:\n    file.write('x')", "")
    monkeypatch.setattr(stored, "FOLDER", tmp_path / "traces")
    monkeypatch.setattr(stored, "MAKERS", [maker])
    monkeypatch.setattr(stored, "folder", stored.folder.__wrapped__)
    for text, count in [("", 2), ("", 2), ("changed = True", 4)]:  # a plain and a watched run each time
        maker.write_text(text)
        stored.report_of(program)
        assert len(runs.read_text()) == count
    assert len([*stored.FOLDER.glob("*/*")]) == 1
