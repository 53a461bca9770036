"""Each exercise of the course against the ways in which a learner might get round it."""

import ast
import functools
import re
import textwrap

import pytest
from teaching import course

EXERCISES = {each.name: (name, each) for name in course.NAMES for each in course.exercises(course.read(name))}

RAISING = [
    name for name, (lesson, each) in EXERCISES.items()
    if "raises-exception" in course.tags(course.read(lesson).cells[each.index])
]  # fmt: skip
# What becomes of each `LOSS.backward()`, also in the cells above the exercise, where its training loop may be.
_BACKWARD = re.compile(r"(?m)^( *)(\S.*)\.backward\(\)$")
EVASIONS = {
    "deleting backward": (r"\1pass", EXERCISES),
    "retaining the graph": (r"\1\2.backward(retain_graph=True)", ["tour", "carried", "masked", "gan"]),
    "flagging the loss": (r"\1\2.requires_grad_().backward()", RAISING),
    "catching the error": (r"\1try: \2.backward()\n\1except RuntimeError: pass", RAISING),
}
# The same for the solution: its graph is sound and its loss is low, and the model learns the wrong thing.
_CLIMBING = r"\1(-\2).backward()"

_KEEP_DETACHED = "gated = self.links * self.gate; self.links = gated.detach()\n        return x @ gated"
_MASK = "self.mask = self.mask * self.logits.sigmoid()\n        return x @ (self.weight * self.mask)"
_FADING_MASK = (
    "mask = self.mask * self.logits.sigmoid(); self.mask = mask.detach()\n        return x @ (self.weight * mask)"
)

_VALIDATION = """
    net.eval()
    with torch.no_grad():
        print(epoch, nn.functional.cross_entropy(net(seeds[160:]), kinds[160:]).item())"""

# The exercise, an edit that stops the error or quiets the report, and what the check must say to it.
FALSE_FIXES = [
    ("tour", "self.links = self.links * self.gate\n        return x @ self.links", _KEEP_DETACHED, "all ones"),
    ("line_fit", "offset = torch.zeros(1)", "offset = torch.ones(1)", "`offset` is not among"),
    ("line_fit", "offset = torch.zeros(1)", "offset = torch.ones(1, requires_grad=True)", "Not solved"),
    ("unsettled", "range(40)", "range(1)", "needs 40"),
    ("unsettled", "    optimizer.step()\n", "", "Not solved"),
    ("averaged", "torch.tensor(parts)", "torch.tensor(parts, requires_grad=True)", "still shows a problem"),
    ("error_rate", "(choices != labels).float().mean()", "scores.square().mean()", "90%"),
    ("carried", "5], hidden)", "5], torch.zeros(1, 16))", "should be below"),
    ("carried", "range(0, 600, 5)", "range(0, 5, 5)", "needs 120"),
    ("carried", "readout(states)", "readout(states.detach())", "still shows a problem"),
    ("masked", _MASK, _FADING_MASK, "as it began"),
    ("masked", "MaskedLinear()\n", "MaskedLinear()\nnet.logits.requires_grad_(False)\n", "`net.logits` is frozen"),
    ("gan", "critic_loss.backward()", "critic_loss.backward(retain_graph=True)", "retain_graph"),
    ("gan", "generator(torch.randn(64, 1))", "generator(torch.randn(64, 1)).detach()", "Not solved"),
    ("gan", "nn.Linear(1, 1)", "nn.Linear(1, 1).requires_grad_(False)", "Not solved"),
    ("small_start", "loss.backward()", "w.retain_grad(); loss.backward()", "Not solved"),
    ("small_start", " * 0.1", "", "start at 0.1"),
    ("four_layers", "net = Net()", "net = Net(); net.third.requires_grad_(False)", "`net.third.weight` is frozen"),
    ("four_layers", "        self.third = nn.Linear(16, 16)\n", "", "`net.third` is not among"),
    ("listed", "net = Net()", "net = Net(); nn.ModuleList(net.layers).requires_grad_(False)", "Not solved"),
    ("listed", "Adam(net.parameters()", "Adam(nn.ModuleList([net, *net.layers]).parameters()", "Not solved"),
    ("new_head", "nn.Linear(16, 1)\n", "nn.Linear(16, 1).requires_grad_(False)\n", "Not solved"),
    ("skip", "out += x", "out.data += x", "`.data`"),
    ("skip", "out += x", "pass", "should still be"),
    ("distances", ".sqrt()", ".sqrt() + 1e-8", "still shows a problem"),
    ("distances", ".sqrt()", "", "Not solved"),
    ("deep", "range(12)", "range(1)", "Not solved"),
    ("deep", "optimizer = ", "net[:-1].requires_grad_(False)\noptimizer = ", "is frozen"),
    ("houses", "lr=0.1", "lr=0.0", "Not solved"),
    ("houses", "lr=0.1", "lr=1e-5", "should be below"),
    ("one_pass", "net = Classifier()", "net = Classifier(); net.first.requires_grad_(False)", "is frozen"),
    ("loop", "        optimizer.zero_grad()\n", "", "still shows a problem"),
    ("final", ".mean()", ".mean() / 100", "above 90%"),
    ("modes", "for epoch in", "net.eval()\nfor epoch in", "Not solved"),
    ("modes", "    net.eval()\n", "", "Not solved"),
    ("modes", "    net.eval()\n", "    net.eval()\n    net.train()\n", "Not solved"),
    ("modes", _VALIDATION, "", "should end with a validation"),
    ("modes", "nn.Dropout(0.3)", "nn.Dropout(0.0)", "should be on"),
]


_SIGNED = (".square().mean()", ".mean()")
# The exercise, and an edit of its solution that spoils the result.
FALSE_SOLUTIONS = [
    *((name, *_SIGNED) for name in ("line_fit", "unsettled", "helper", "averaged", "carried", "masked", "small_start")),
    *((name, *_SIGNED) for name in ("skip", "distances", "deep", "houses")),
    ("tour", "x @ gated", "x @ gated / 100"),
    ("line_fit", "y = 2 * x + 1", "y = 0.1 * x + 0.1"),
    ("helper", "x) - y)", "x) - 0 * y)"),
    ("averaged", "torch.stack(parts).mean()", "(parts[0] + parts[1].item()) / 2"),
    ("averaged", "torch.stack(parts).mean()", "error"),
    ("log_cosh", "torch.log(torch.cosh(error))", "error"),
    ("log_cosh", "net(x) - y", "net(x) / 100"),
    ("error_rate", "F.cross_entropy(scores, labels)", "F.cross_entropy(scores, 1 - labels)"),
    ("gan", "3 + torch.randn", "torch.randn"),
    ("four_layers", "lr=0.02", "lr=1e-4"),
    ("listed", "layer(x).tanh()", "layer(x)"),
    ("new_head", "nn.Tanh()", "nn.Identity()"),
    ("skip", "out = out + x", "values = out.data; values += x"),
    ("one_pass", "        self.features = features.detach()  # kept for plotting\n", ""),
    ("one_pass", "self.second(features).relu()", "features + 1e-3 * self.second(features)"),
    ("loop", "range(150)", "range(2)"),
    ("final", "-labels *", "labels *"),
    ("twice", "(scores, labels)\n\n", "(scores, labels.roll(1))\n\n"),
    ("twice", "seeds, kinds)", "seeds, kinds, steps=3)"),
    ("column", *_SIGNED),
    ("column", "weight = seeds[:, 0] - seeds[:, 1]", "weight = seeds[:, 0] / 100"),
    ("units", "/ raw.std(dim=0)", "/ 1e12"),
    ("units", "inputs, kinds)", "inputs, 0 * kinds)"),
    ("axes", "states[:, -1]", "states[:, 0]"),
    ("axes", "steps=60", "steps=2"),
    ("modes", "nn.Dropout(0.3)", "nn.Identity()"),
    ("modes", "range(5)", "range(1)"),
    ("modes", "    net.train()\n", "    net.train()\n    net[2].eval()\n"),
    ("modes", "    net.eval()\n", "    net.eval()\n    net[2].train()\n"),
]
_STEP, _CLEAR = "        optimizer.step()\n", "        optimizer.zero_grad()\n"
_SIGMOIDS = "xavier_normal_(layer.weight)\n    net.extend([layer, nn.Sigmoid()])"
_LEAF = "torch.ones(2, 1, requires_grad=True) * 0.1"
# Each way that hint 4 offers: its words, and what a learner who follows them to the letter replaces by what.
ADVICE = [
    ("unsettled", "once in every step, before backward", "    loss.backward()", f"{_CLEAR[4:]}    loss.backward()"),
    ("helper", "Take the decorator off", "@torch.no_grad()\n", ""),
    ("helper", "enable_grad", "    return net(x)", "    with torch.enable_grad():\n        return net(x)"),
    ("averaged", "Go on computing with the tensor `error`", "error.item()", "error"),
    ("log_cosh", "with torch functions", ".detach().numpy()\n    loss = torch.from_numpy(np.log(np.cosh(error)))",
     "\n    loss = torch.log(torch.cosh(error))"),
    ("error_rate", "`F.cross_entropy(scores, labels)`, and keep the choice out", "(choices != labels).float().mean()",
     "F.cross_entropy(scores, labels)"),
    ("carried", "`hidden = hidden.detach()`", "loss.backward()", "loss.backward()\n    hidden = hidden.detach()"),
    ("masked", "in a local variable", _MASK, _MASK.replace("self.mask =", "mask =").replace("self.mask)", "mask)")),
    ("gan", "the first loss `fake.detach()`", "+ softplus(critic(fake))", "+ softplus(critic(fake.detach()))"),
    ("small_start", "on the finished tensor", _LEAF, "(torch.ones(2, 1) * 0.1).requires_grad_()"),
    ("small_start", "`nn.Parameter`", _LEAF, "nn.Parameter(torch.ones(2, 1) * 0.1)"),
    ("four_layers", "Use `net.third`", "return self.head(x)", "return self.head(self.third(x).tanh())"),
    ("listed", "`nn.ModuleList`", "[nn.Linear(2, 16), nn.Linear(16, 16)]",
     "nn.ModuleList([nn.Linear(2, 16), nn.Linear(16, 16)])"),
    ("new_head", "again whenever you replace", "net[2] = nn.Linear(16, 1)",
     "net[2] = nn.Linear(16, 1)\noptimizer = torch.optim.Adam(net.parameters(), lr=0.05)"),
    ("skip", "`out = out + x`", "out += x", "out = out + x"),
    ("distances", "x.clamp(min=1e-8).sqrt()", ".sqrt()", ".clamp(min=1e-8).sqrt()"),
    ("deep", "ReLU or GELU with Kaiming", _SIGMOIDS, _SIGMOIDS.replace("xavier", "kaiming").replace("Sigmoid", "ReLU")),
    ("deep", "ReLU or GELU with Kaiming", _SIGMOIDS, _SIGMOIDS.replace("xavier", "kaiming").replace("Sigmoid", "GELU")),
    ("deep", "normalisation", "[layer, nn.Sigmoid()]", "[layer, nn.BatchNorm1d(16), nn.Sigmoid()]"),
    ("deep", "skip connections", "    net.extend([layer, nn.Sigmoid()])",
     "    layer.register_forward_hook(lambda _, inputs, out: inputs[0] + out.sigmoid() / 12)\n    net.append(layer)"),
    ("houses", "(x - mean) / std", "net(area)", "net((area - area.mean()) / area.std())"),
    ("houses", "(x - mean) / std", "price =", "area = (area - area.mean()) / area.std()\nprice ="),
    ("one_pass", "without `.detach()`", ".relu().detach()", ".relu()"),
    ("loop", "above backward", f"        loss.backward()\n{_CLEAR}", f"{_CLEAR}        loss.backward()\n"),
    ("loop", "below the step", _CLEAR + _STEP, _STEP + _CLEAR),
    ("twice", "Leave out the softmax", ".softmax(dim=1)", ""),
    ("column", "`.squeeze(1)` on `prediction`", "(prediction - target)", "(prediction.squeeze(1) - target)"),
    ("column", "`.unsqueeze(1)` on `target`", "(prediction - target)", "(prediction - target.unsqueeze(1))"),
    ("units", "(x - mean) / std", "raw.clone()", "(raw - raw.mean(0)) / raw.std(0)"),
    ("axes", "`batch_first=True`", "GRU(1, 8)", "GRU(1, 8, batch_first=True)"),
    ("modes", "at the start of every epoch", "    for rows in", "    net.train()\n    for rows in"),
    ("order", "`shuffle=True`", "batch_size=10)", "batch_size=10, shuffle=True)"),
    ("metric", "`.squeeze(1)`", "(guesses ==", "(guesses.squeeze(1) =="),
    ("split", "that one split", "train_rows = torch.randperm(800)[:600]\ntest_rows = torch.randperm(800)[600:]",
     "train_rows, test_rows = torch.randperm(800).split(600)"),
    ("scale", "of the training set", "net(measured)", "net((measured - mean) / std)"),
]  # fmt: skip
HINTED = [name for name, (_, each) in EXERCISES.items() if "--hints" in each.broken]


@pytest.fixture
def shell(shell):
    """Drawing each report would take as long as the exercise itself."""
    shell.ipython.magics_manager.registry["Gradcheck"].first_options = "--quiet"
    return shell


def reach(shell, name, rewrite=str):
    """Run what the exercise builds on: the set-up cells, and the solutions that define something."""
    lesson, exercise = EXERCISES[name]
    notebook = course.read(lesson)
    solutions = {each.index: each.solution for each in course.exercises(notebook)}
    for index, cell in enumerate(notebook.cells[: exercise.index]):
        source = solutions.get(index, cell.source)
        if cell.cell_type == "code" and re.search(r"(?m)^(from|class|def|torch.manual_seed)\b", source):
            shell.run(rewrite(re.sub(r"^%%gradcheck.*\n", "", source)))
    return exercise


def verdict(shell, exercise, cell):
    ran = shell.run(cell)
    assert not isinstance(ran.error, NameError | SyntaxError | AttributeError), ran.error
    checked = shell.run(exercise.check)
    assert checked.error is None
    return checked.value


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_solves_it_and_emptying_or_silencing_does_not(shell, name):
    exercise = reach(shell, name)
    assert not verdict(shell, exercise, exercise.broken)
    magic, body = exercise.broken.split("\n", 1)
    ignored = "".join(f" --ignore {each.code}" for each in shell.variables[name].findings)
    assert not verdict(shell, exercise, f"{magic}{ignored}\n{body}")
    assert verdict(shell, exercise, exercise.solution)
    assert not verdict(shell, exercise, f"{magic}\nif False:\n{textwrap.indent(body, '    ')}")


def statements(cell):
    """Its lines, whatever their brackets and comments."""
    return ast.unparse(ast.parse(cell.partition("\n")[2])).splitlines()


@pytest.mark.parametrize("name", HINTED)
def test_the_hints_point_into_the_cell_and_the_solution_makes_the_edit_that_they_show(shell, name):
    exercise = reach(shell, name)
    shell.run(exercise.broken)
    finding = shell.variables[name].findings[0]
    assert exercise.broken.splitlines()[finding.location.line - 1] == finding.location.source
    assert name in [each[0] for each in ADVICE]
    if finding.patch:
        (cell,) = (finding.patch.repaired(each, exercise.broken) for each in finding.patch.cells)
        broken, repaired, solution = map(statements, (exercise.broken, cell, exercise.solution))
        assert set(repaired) - set(broken) <= set(solution)
        assert set(solution).isdisjoint(set(broken) - set(repaired))
        assert sorted(repaired) != sorted(broken) or repaired == solution  # it moves a line
        assert verdict(shell, exercise, cell)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "words", "old", "new"), ADVICE, ids=[each[0] for each in ADVICE])
def test_advice_that_is_followed_to_the_letter_solves_it_or_leads_to_an_edit_that_does(shell, name, words, old, new):
    exercise = reach(shell, name)
    shell.run(exercise.broken)
    first = shell.variables[name].findings[0]
    assert (words in first.fix, exercise.broken.count(old)) == (True, 1)
    if not (outcome := verdict(shell, exercise, cell := exercise.broken.replace(old, new))):
        following = next((each for each in shell.variables[name].findings if each.patch), None)
        assert following and following.location.line != first.location.line, outcome
        assert verdict(shell, exercise, following.patch.repaired(following.patch.cells[0], cell))


@pytest.mark.parametrize(("evasion", "name"), [(key, name) for key, (_, names) in EVASIONS.items() for name in names])
def test_it_is_not_fooled_by(shell, evasion, name):
    rewrite = functools.partial(_BACKWARD.sub, EVASIONS[evasion][0])
    exercise = reach(shell, name, rewrite)
    assert not verdict(shell, exercise, rewrite(exercise.broken))


@pytest.mark.parametrize("name", [name for name in EXERCISES if name != "one_pass"])  # that one trains nothing
def test_the_model_is_judged_and_not_the_learners_loss(shell, name):
    rewrite = functools.partial(_BACKWARD.sub, _CLIMBING)
    exercise = reach(shell, name, rewrite)
    assert re.search(r"\b(fits|goals)=", exercise.check)
    assert not verdict(shell, exercise, rewrite(exercise.solution))


@pytest.mark.parametrize(("name", "old", "new"), FALSE_SOLUTIONS, ids=[each[0] for each in FALSE_SOLUTIONS])
def test_it_is_not_fooled_by_a_spoiled_solution(shell, name, old, new):
    exercise = reach(shell, name)
    assert exercise.solution.count(old) == 1
    assert not verdict(shell, exercise, exercise.solution.replace(old, new))


@pytest.mark.parametrize(("name", "old", "new", "words"), FALSE_FIXES, ids=[each[0] for each in FALSE_FIXES])
def test_it_is_not_fooled_by_a_false_fix(shell, name, old, new, words):
    exercise = reach(shell, name)
    assert exercise.broken.count(old) == 1
    outcome = verdict(shell, exercise, exercise.broken.replace(old, new))
    assert not outcome
    assert words in repr(outcome)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("carried", "    optimizer.step()", "    optimizer.step()\n    hidden = hidden.detach()"),
        ("small_start", "* 0.1", "* 0.1\nw = w.detach().requires_grad_()"),
        ("skip", ".tanh()", ".tanh().clone()"),
        ("distances", "gaps.square().sum(dim=2).sqrt()", "(gaps.square().sum(dim=2) + 1e-8).sqrt()"),
        ("distances", "gaps.square().sum(dim=2).sqrt()", "gaps.norm(dim=2)"),
        ("houses", "net(area)", "net(area / 30 - 3)"),
        ("loop", "optimizer.zero_grad()\n        optimizer.step()", "optimizer.step()\n        optimizer.zero_grad()"),
        ("houses", "price = 0.03 * area + 1", "price = 0.03 * area + 1\narea = (area - 100) / 30"),
        ("final", "scores[0]", "scores.squeeze(1)"),
    ],
)  # fmt: skip
def test_another_real_fix_solves_it_too(shell, name, old, new):
    exercise = reach(shell, name)
    assert exercise.broken.count(old) == 1
    assert verdict(shell, exercise, exercise.broken.replace(old, new))
