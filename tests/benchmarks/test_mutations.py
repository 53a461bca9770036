from collections import Counter

import pytest
from planting.bench import Bench
from planting.mutations import spread

CHANGES = {
    "classifier.py": [
        ("drop-zero-grad", "optimizer.zero_grad()", "pass"),
        ("move-zero-grad", "optimizer.zero_grad()\noptimizer.step()", "pass\noptimizer.zero_grad(); optimizer.step()"),
        ("move-step", "loss.backward()\noptimizer.step()", "optimizer.step(); loss.backward()\npass"),
        ("drop-clip", "nn.utils.clip_grad_norm_(model.parameters(), 0.1)", "pass"),
        ("drop-train", "model.train()", "pass"),
        ("move-train", "model.eval()\nmodel.train()", "model.eval(); model.train()\npass"),
        ("add-detach", "x = x + self.block(x)", "x = x + self.block(x.detach())"),
        ("add-no-grad", "x = torch.tanh(self.stem(x))", "with torch.no_grad(): x = torch.tanh(self.stem(x))"),
        ("drop-no-grad", "with torch.no_grad():", "with torch.enable_grad():"),
        ("drop-item", "total += loss.item()", "total += loss"),
        ("drop-assignment", "x = x + self.block(x)", "(x + self.block(x))"),
        ("drop-term", "x = x + self.block(x)", "x = self.block(x)"),
        ("in-place", "x = x + self.block(x)", "x += self.block(x)"),
    ],
    "gan.py": [
        ("drop-backward", "judge_loss.backward()", "pass"),
        ("add-item", "judge_loss = on_real + on_fake", "judge_loss = on_real + on_fake.item()"),
        ("other-optimizer", "judge_optimizer.step()", "forger_optimizer.step()"),
        ("other-network", "fake = forger(torch.randn(16, 3))", "fake = judge(torch.randn(16, 3))"),
    ],
    "recurrent.py": [
        ("drop-zero-grad", "weight.grad.zero_()", "pass"),
        ("drop-step", "weight -= 0.05 * weight.grad", "pass"),
        ("rebind-weight", "weight -= 0.05 * weight.grad", "weight = weight - 0.05 * weight.grad"),
        ("drop-detach", "state = state.detach()", "state = state"),
        ("drop-assignment", "state = state.detach()", "state.detach()"),
    ],
}


def planted(path):
    return Bench(path, [], steps=4).mutants()


@pytest.mark.parametrize("name", CHANGES)
def test_mistakes_are_planted_and_move_no_line(scripts, name):
    mutants = planted(scripts / name)
    assert set(CHANGES[name]) <= {(mutant.kind, mutant.old, mutant.new) for mutant in mutants}
    assert {mutant.source.count("\n") for mutant in mutants} == {(scripts / name).read_text().count("\n")}
    assert all(mutant.line in mutant.lines for mutant in mutants)


def test_a_line_that_did_not_run_is_left_alone(scripts):
    assert [mutant for mutant in planted(scripts / "classifier.py") if "final" in mutant.old] == []


def test_the_other_networks_lines_are_not_right(scripts):
    source = (scripts / "gan.py").read_text().splitlines()
    right = {
        mutant.old: [source[line - 1].split(" = ")[0].strip() for line in mutant.lines]
        for mutant in planted(scripts / "gan.py")
        if mutant.new == "pass"
    }
    backward, step = "judge_loss.backward()", "judge_optimizer.step()"
    assert right["judge_optimizer.zero_grad()"] == ["judge_optimizer.zero_grad()", backward, step]
    assert right[backward] == ["judge_loss", backward, step]
    assert right[step] == ["judge_optimizer", backward, step]


def test_edits_hold_in_text_that_is_not_ascii_and_spans_lines(scripts):
    source = (scripts / "gan.py").read_text().replace("on_real + on_fake", "(\n on_real\n + on_fake\n)")
    source = "# coding: latin-1\n" + source.replace("on_real", "réel")
    (scripts / "gan.py").write_text(source, "latin-1", newline="\r\n")
    terms = [mutant for mutant in planted(scripts / "gan.py") if mutant.kind == "drop-term"]
    assert [mutant.new for mutant in terms] == ["(réel\n)", "(on_fake\n)"]


def test_a_sample_is_seeded_and_spread_over_the_kinds(scripts):
    mutants = planted(scripts / "gan.py")
    kinds = Counter({mutant.kind for mutant in mutants})
    sample = spread(mutants, len(kinds), seed=1)
    assert Counter(mutant.kind for mutant in sample) == kinds
    assert sample == spread(mutants, len(kinds), seed=1) != spread(mutants, len(kinds), seed=2)
    assert set(sample) < set(spread(mutants, len(kinds) + 3, seed=1))
