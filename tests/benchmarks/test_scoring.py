import json

import mutants
import pytest
from planting import bench, scoring
from planting.bench import Bench
from planting.sandbox import RunFailed, isolated

CLASSES = {
    "classifier.py": [
        ("drop-step", "pass", "counted"),  # ended by the count of its backward calls
        ("drop-clip", "pass", "like intent"),
        ("drop-item", "total += loss", "no effect"),
        ("drop-term", "x = x", "counted"),
        ("drop-term", "x = self.block(x)", "like intent"),
        ("drop-assignment", "torch.tanh(self.stem(x))", "unrelated"),
    ],
    "gan.py": [
        ("add-item", "judge_loss = (on_real + on_fake).item()", "counted"),
        ("add-item", "judge_loss = on_real + on_fake.item()", "like intent"),
        ("drop-detach", "on_fake = softplus(judge(fake)).mean()", "counted"),
    ],
    "recurrent.py": [
        ("drop-step", "pass", "counted"),
        ("drop-backward", "pass", "counted"),
        ("sample-for-rsample", "code = torch.distributions.Normal(encoder(state), 0.1).sample()", "counted"),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSES)
def test_the_plain_run_decides_the_class(scripts, name):
    run = Bench(scripts / name, [], steps=4)
    found = {(mutant.kind, mutant.new): mutant for mutant in run.mutants()}
    classes = [(kind, new, run.record(found[kind, new], check=False)["class"]) for kind, new, _ in CLASSES[name]]
    assert classes == CLASSES[name]


@pytest.mark.parametrize(
    ("finding", "cause", "line"),
    [
        ({"code": "step-order", "severity": "warning", "line": 3}, True, True),
        ({"code": "step-order", "severity": "error", "line": 4}, True, False),
        ({"code": "step-order", "severity": "warning", "line": None}, True, False),
        ({"code": "step-order", "severity": "note", "line": 3}, False, False),
        ({"code": "graph-detached", "severity": "error", "line": 3}, False, False),
        (None, False, False),
    ],
)
def test_a_score_needs_an_alarm_with_a_right_code(finding, cause, line):
    assert scoring.scores(finding, ["step-order"], [3]) == {"cause": cause, "line": line}


DATA = [
    ("sort-by-label", "sorted(training", "counted"),
    ("permute-apart", "y[torch.randperm(len(y))]", "counted"),
    ("huge-weights", "std=10)", "counted"),
    ("rescale-scoring", "model(inputs * 255)", "counted"),
    ("rescale-scoring", "model(points * 255)", "no effect"),  # although the time that it prints is another
    ("overlap-sets", "ConcatDataset([held_out", "counted"),
    ("score-training-set", "DataLoader(training, 32)", "like intent"),
    ("broadcast-accuracy", "== targets.unsqueeze(1)", "counted"),
    ("argmax-over-batch", "argmax(0)", "counted"),
    ("drop-eval", "pass", "counted"),
    ("slow-statistics", "momentum=1e-4", "counted"),
]


def test_a_mistake_in_the_scoring_counts_by_what_is_printed(scripts):
    run = Bench(scripts / "validated.py", [], steps=100)
    planted = run.mutants(family="data")
    found = [next(each for each in planted if each.kind == kind and new in each.new) for kind, new, _ in DATA]
    assert [run.record(each, check=False)["class"] for each in found] == [each[2] for each in DATA]
    assert not any(each.kind == "rescale-scoring" and "model(x" in each.new for each in planted)


def test_a_report_is_scored(scripts):
    run = Bench(scripts / "classifier.py", [], steps=4)
    record = run.record(next(mutant for mutant in run.mutants() if mutant.kind == "drop-zero-grad"))
    assert record["finding"]["code"] == "missing-zero-grad"
    assert record["scores"] == dict.fromkeys(("cause", "line", "patched", "repaired", "same weights"), True)


def test_a_patch_that_only_ends_the_error_is_no_repair(scripts, monkeypatch):
    run = Bench(scripts / "classifier.py", [], steps=4)
    mutant = next(mutant for mutant in run.mutants() if mutant.kind == "drop-step")
    finding = {"code": "step-order", "severity": "warning", "line": 1}
    edits = [{"file": None, "line": 1, "old": [], "new": ["pass"]}]
    monkeypatch.setattr(run, "_checked", lambda source: {"finding": finding | {"edits": edits}})
    record = run.record(mutant)
    assert (record["scores"]["repaired"], record["patch_fault"].endswith("learn nothing")) == (False, True)


@pytest.mark.slow
def test_kept_plain_runs_are_not_made_again(scripts, tmp_path, monkeypatch, capsys):
    command = ["--steps", "4", "--most", "2", "--keep", str(tmp_path / "kept"), "--json", "out.json", "gan.py"]
    assert mutants.main(["--plain-only", *command]) == 0
    first = json.loads((scripts / "out.json").read_text())["mutants"]
    monkeypatch.setattr(bench, "plain_run", None)
    monkeypatch.setattr(Bench, "_repair", lambda self, source: (None, True))  # a patched mutant is a new program
    assert mutants.main(command) == 0
    second = json.loads((scripts / "out.json").read_text())["mutants"]
    assert [record["plain"] for record in second] == [record["plain"] for record in first]
    assert sorted(map(str, tmp_path.glob("kept/*/*.py"))) == sorted(record["path"] for record in second)
    assert capsys.readouterr().out.endswith("unchanged: healthy\n")


def test_a_mutant_finds_its_neighbours_and_changes_none(scripts):
    (scripts / "settings.py").write_text("rate = 0.1\n")
    (scripts.parent / "data.txt").write_text("points")
    (scripts / "out").mkdir()
    (scripts / "out" / "log.txt").write_text("the user's")
    script = scripts / "classifier.py"
    script.write_text(
        "import pathlib, settings, sys\n"
        "assert sys.argv[1:] == ['--fast']\n"
        "assert (pathlib.Path(__file__).resolve().parents[1] / 'data.txt').read_text() == 'points'\n"
        "pathlib.Path('out/log.txt').write_text('overwritten')\n" + script.read_text()
    )

    def files():
        return {path: path.read_bytes() for path in scripts.parent.rglob("*") if path.is_file()}

    before = files()
    run = Bench(script, ["--fast"], steps=4)
    dropped = next(mutant for mutant in run.mutants() if mutant.kind == "drop-zero-grad")
    assert run.record(dropped, check=False)["class"] == "counted"
    assert files() == before


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("+ 2", "+ missing", "raises at line 13: NameError"),
        ("+ 2", "+ __import__('secrets').randbits(40) / 2**40", "different weights"),
        ("while True", "while False", "trains nothing"),
    ],
)
def test_an_unfit_script_is_refused(scripts, capsys, old, new, reason):
    (scripts / "gan.py").write_text((scripts / "gan.py").read_text().replace(old, new))
    assert mutants.main(["--steps", "4", "gan.py"]) == 2
    assert reason in capsys.readouterr().err


def test_a_run_that_never_ends_is_stopped(scripts):
    with pytest.raises(RunFailed, match="timed out"):
        isolated(lambda script: exec(script.read_text()), scripts / "gan.py", b"while True: pass", seconds=0.2)
