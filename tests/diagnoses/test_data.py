"""Mistakes in the data and the validation, each beside the correct programs that look like it."""

import pytest
from shell import PRELUDE, alarms, fresh_shell

SETUP = """
from torch.utils.data import DataLoader, TensorDataset, Subset, WeightedRandomSampler, random_split
centres = 2 * torch.randn(4, 12)
y = torch.arange(640) % 4
x = centres[y] + torch.randn(640, 12)
in_order = y.argsort()
def make(*middle, out=4):
    net = nn.Sequential(nn.Linear(12, 24), nn.ReLU(), *middle, nn.Linear(24, out))
    return net, torch.optim.Adam(net.parameters(), lr=0.01)
def train(batches, epochs=1, loss=F.cross_entropy):
    net.train()
    for _ in range(epochs):
        for inputs, targets in batches() if callable(batches) else batches:
            opt.zero_grad()
            loss(net(inputs), targets).backward()
            opt.step()
@torch.no_grad()
def score(batches, loss=F.cross_entropy):
    net.eval()
    return [loss(net(inputs), targets).item() for inputs, targets in batches]
def loader(inputs, targets, size=32, **options):
    return DataLoader(TensorDataset(inputs, targets), size, **options)
class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn, self.out = nn.Embedding(20, 16), nn.GRU(16, 16, batch_first=True), nn.Linear(16, 20)
    def forward(self, ids, attention_mask=None):
        return self.out(self.rnn(self.embed(ids))[0])
def sentences(end=1, padding=0):
    lengths = torch.randint(3, 10, (16, 1))
    places = torch.arange(int(lengths.max()) + 1)
    ids = (torch.randint(18, (16, 1)) + places) % 18 + 2
    return ids.masked_fill(places == lengths, end).masked_fill(places > lengths, padding), places <= lengths
def teach(batch, steps=8):
    net = Words()
    opt = torch.optim.Adam(net.parameters(), lr=0.01)
    for _ in range(steps):
        opt.zero_grad()
        batch(net).backward()
        opt.step()
def next_word(scores, labels, by=1):
    return F.cross_entropy(scores[:, :-by].flatten(0, 1), labels[:, by:].flatten())
net, opt = make()
"""
HELD_OUT = "train(loader(x[:480], y[:480], shuffle=True), 3)\n"

BROKEN = {
    "sorted, with a loader": ("data-not-shuffled", "train(loader(x[in_order], y[in_order]), 2)"),
    "sorted, with slices": ("data-not-shuffled", "train([*zip(x[in_order].split(16), y[in_order].split(16))], 2)"),
    "sorted, two classes": (
        "data-not-shuffled",
        "net, opt = make(out=1)\nodd = (y[in_order, None] > 1).float()\n"
        "train(loader(x[in_order], odd), 2, F.binary_cross_entropy_with_logits)",
    ),
    "shuffled by NumPy, inputs only": (
        "labels-misaligned",
        "import numpy as np\ndef batches():\n    mixed = torch.from_numpy(np.random.permutation(x.numpy()))\n"
        "    return zip(mixed.split(64), y.split(64))\ntrain(batches, 8)",
    ),
    "two permutations": ("labels-misaligned", "train(lambda: [(x[torch.randperm(640)], y[torch.randperm(640)])], 40)"),
    "shifted twice": (
        "labels-misaligned",
        "def batch(net):\n    ids = torch.randint(20, (16, 9))\n"
        "    return next_word(net(ids[:, :-1]), ids[:, 1:])\nteach(batch)",
    ),
    "padding counts": (
        "wrong-mask",
        "def batch(net):\n    ids, mask = sentences()\n    return next_word(net(ids, mask), ids)\nteach(batch)",
    ),
    "the end is padding, with a mask": (
        "wrong-mask",
        "def batch(net):\n    ids, mask = sentences(padding=1)\n"
        "    return next_word(net(ids, mask), ids.masked_fill(ids == 1, -100))\nteach(batch)",
    ),
    "nothing counts": (
        "wrong-mask",
        "def batch(net):\n    ids, mask = sentences()\n    return next_word(net(ids), ids * 0 - 100)\nteach(batch)",
    ),
    "tanh for wide targets": (
        "output-range-mismatch",
        "net.append(nn.Tanh())\ntrain([(x, 3 * x[:, :4])], 5, lambda a, b: (a - b).pow(2).mean())",
    ),
    "bytes in validation": (
        "preprocessing-mismatch",
        "x = x.sigmoid()\n" + HELD_OUT + "score(loader(x[480:] * 255, y[480:]))",
    ),
    "standardised only in training": (
        "preprocessing-mismatch",
        HELD_OUT + "score(loader(x[480:] * 4 + 40, y[480:]))",
    ),
    "a background that is centred only in scoring": (
        "preprocessing-mismatch",
        "x = (x / 6).clamp(0, 1)\n" + HELD_OUT + "score(loader((x[480:] - 0.5) / 0.5, y[480:]))",
    ),
    "a few samples in other units": ("preprocessing-mismatch", HELD_OUT + "score([(x[630:] / 255, y[630:])])"),
    "sorted, in batches of two": ("data-not-shuffled", "train(loader(x[in_order][::4], y[in_order][::4], 2), 2)"),
    "a broadcast that is counted by NumPy": ("wrong-metric", "(net(x).argmax(1, True) == y).cpu().numpy().sum()"),
    "as many classes as samples, and the wrong axis": ("wrong-metric", "(net(x[:4]).argmax(0) == y[:4]).sum()"),
    "overlapping slices": ("validation-leak", HELD_OUT + "score(loader(x[400:], y[400:]))"),
    "a leak just before the next model": (
        "validation-leak",
        HELD_OUT + "score(loader(x[400:], y[400:]))\nnet, opt = make()\n" + HELD_OUT,
    ),
    "a leak late in a long run": (
        "validation-leak",
        "for _ in range(40):\n    train(loader(x[:480], y[:480], 16, shuffle=True))\n"
        "    score(loader(x[400:], y[400:]))",
    ),
    "eq broadcasts": ("wrong-metric", "net(x).max(1, keepdim=True)[1].eq(y).sum()"),
    "dropout on, after a long run": (
        "wrong-train-mode",
        "net, opt = make(nn.Dropout(0.3))\ntrain(loader(x[:480], y[:480], 8, shuffle=True), 15)\n"
        "for inputs, targets in loader(x[480:], y[480:]):\n    (net(inputs).argmax(1) == targets).sum()",
    ),
}
CORRECT = {
    "one sample at a time, in order": "train(loader(x[in_order][::8], y[in_order][::8], 1))",
    "one sorted batch": "train([(x[in_order], y[in_order])], 30)",
    "sorted batches that add up to one step": (
        "for _ in range(8):\n    opt.zero_grad()\n    for part in in_order.split(32):\n"
        "        F.cross_entropy(net(x[part]), y[part]).backward()\n    opt.step()"
    ),
    "classes taught one after another": (
        "for kind in range(4):\n    train(loader(x[y == kind], y[y == kind], shuffle=True), 2)"
    ),
    "a rare class": "rare = (x[:, 0] > x[:, 0].quantile(0.97)).long()\ntrain(loader(x, rare), 3)",
    "a few classes in each batch": (
        "def batches():\n    for _ in range(30):\n"
        "        rows = torch.cat([torch.randint(160, (8,)) * 4 + kind for kind in torch.randperm(4)[:2]])\n"
        "        yield x[rows], y[rows]\ntrain(batches)"
    ),
    "some noisy labels": "train(lambda: [(x, torch.where(torch.rand(640) < 0.2, torch.randint(4, (640,)), y))], 40)",
    "one permutation for both": (
        "def batches():\n    order = torch.randperm(640)\n    yield x[order], y[order]\ntrain(batches, 30)"
    ),
    "mixup": (
        "def batches():\n    order = torch.randperm(640)\n    yield 0.2 * x[order] + 0.8 * x, y\ntrain(batches, 30)"
    ),
    "a second head that looks further": (
        "def batch(net):\n    ids = torch.randint(20, (16, 9))\n    scores = net(ids[:, :-1])\n"
        "    return next_word(scores, ids[:, 1:]) + next_word(scores, ids[:, :-1])\nteach(batch)"
    ),
    "masked padding": (
        "def batch(net):\n    ids, mask = sentences()\n"
        "    return next_word(net(ids, mask), ids.masked_fill(~mask, -100))\nteach(batch)"
    ),
    "the end token as padding, masked by position": (
        "def batch(net):\n    ids, mask = sentences(padding=1)\n"
        "    return next_word(net(ids, mask), ids.masked_fill(~mask, -100))\nteach(batch)"
    ),
    "padding masked by id, with no mask": (
        "def batch(net):\n    ids, _ = sentences()\n"
        "    return next_word(net(ids), ids.masked_fill(ids == 0, -100))\nteach(batch)"
    ),
    "a masked prompt": (
        "def batch(net):\n    ids, mask = sentences()\n    labels = ids.masked_fill(~mask, -100)\n"
        "    labels[:, :3] = -100\n    return next_word(net(ids, mask), labels)\nteach(batch)"
    ),
    "padding that is learned": (
        "def batch(net):\n    ids, _ = sentences()\n    return next_word(net(ids), ids)\nteach(batch)"
    ),
    "noisy targets around a sigmoid": (
        "net.append(nn.Sigmoid())\ntrain([(x, F.one_hot(y) + 0.1 * torch.randn(640, 4))], 5, F.mse_loss)"
    ),
    "a poor start that recovers": (
        "nn.init.normal_(net[0].weight)\nnn.init.normal_(net[2].weight)\ntrain([(x, y)], 150)"
    ),
    "a held-out set": HELD_OUT + "score(loader(x[480:], y[480:]))",
    "the training set is scored": HELD_OUT + "score(loader(x[:480], y[:480], 100))",
    "both sets are scored by one line": (
        HELD_OUT + "score([*zip(x[:480].split(80), y[:480].split(80)), (x[480:], y[480:])])"
    ),
    "the training set is scored in the first epoch": (
        "for part in torch.arange(640).split(32):\n    train([(x[part], y[part])])\nscore([(x, y)])"
    ),
    "random batches, and the training set": (
        "train(lambda: [(x[rows], y[rows]) for rows in torch.randint(640, (25, 32))])\nscore(loader(x, y))"
    ),
    "a weighted sampler, and the training set": (
        "sampler = WeightedRandomSampler((y == 0) * 9 + 1.0, 640)\ntrain(loader(x, y, sampler=sampler), 2)\n"
        "score(loader(x, y))"
    ),
    "a last batch that is dropped": "train(loader(x, y, 150, drop_last=True), 6)\nscore(loader(x, y, 150))",
    "a long run, and the training set": "x, y = torch.randn(6000, 12), torch.arange(6000) % 4\nx += centres[y]\n"
    "train(loader(x, y, 8), 2)\nscore(loader(x, y, 64, shuffle=True))",
    "folds on the same weights": (
        "for _ in range(3):\n    order = torch.randperm(640)\n    opt = torch.optim.Adam(net.parameters(), lr=0.01)\n"
        "    train(loader(x[order[:480]], y[order[:480]]), 2)\n    score(loader(x[order[480:]], y[order[480:]]))"
    ),
    "few different rows": "x = (x > 0).float() * (torch.arange(12) < 9)\n"
    + HELD_OUT
    + "score(loader(x[480:], y[480:]))",
    "augmentation": (
        "train(lambda: [(x[:480] + 2 * torch.randn(480, 12), y[:480])], 30)\nscore(loader(x[480:], y[480:]))"
    ),
    "a shifted test set": "x = x + 10\n" + HELD_OUT + "score(loader(x[480:] + 6, y[480:]))",
    "a darker test set": "x = (x / 6).clamp(0, 1)\n" + HELD_OUT + "score(loader(x[480:] * 0.6, y[480:]))",
    "noise on the background of a test set": (
        "x = (x / 6).clamp(0, 1)\n" + HELD_OUT + "score(loader(x[480:] + 0.4 * torch.randn(160, 12), y[480:]))"
    ),
    "a common class, in batches of two": "train(loader(x[:24], (torch.arange(24) % 12 > 9).long(), 2))",
    "the best sample of each class": HELD_OUT + "x[net(x).argmax(0)]\n(y[net(x).argmax(0)] == torch.arange(4)).sum()",
    "a noisy test set": HELD_OUT + "score(loader(x[480:] + 6 * torch.randn(160, 12), y[480:]))",
    "a grid for a plot": HELD_OUT + "with torch.no_grad():\n    net(torch.linspace(-30, 30, 1200).view(100, 12))",
    "a mask of equal labels": "(y[:, None] == y).float().mean()\n" + HELD_OUT,
    "one's own guesses, trained on": (
        HELD_OUT + "for _ in range(5):\n    scores = net(x[480:])\n    opt.zero_grad()\n"
        "    F.cross_entropy(scores, scores.argmax(1)).backward()\n    opt.step()"
    ),
    "a look at the first loss, with dropout on": (
        "net, opt = make(nn.Dropout(0.3))\nprint(F.cross_entropy(net(x), y), (net(x).argmax(1) == y).sum())\n"
        + HELD_OUT
    ),
    "two passes into one backward, with dropout on": (
        "net, opt = make(nn.Dropout(0.3))\nfor _ in range(20):\n    first = F.cross_entropy(net(x[:320]), y[:320])\n"
        "    second = F.cross_entropy(net(x[320:]), y[320:])\n    opt.zero_grad()\n    (first + second).backward()\n"
        "    opt.step()"
    ),
    "batch norm, and labels that are learned by heart": (
        "net, opt = make(nn.BatchNorm1d(24))\ny = torch.randint(4, (640,))\n"
        "train(loader(x[:64], y[:64], shuffle=True), 80)\nscore(loader(x[480:], y[480:]))"
    ),
}

NOT_EVEN_A_NOTE = {
    "a series that goes on": (
        "x = torch.linspace(0, 1, 100)[:, None]\nnet = nn.Linear(1, 1)\n"
        "opt = torch.optim.SGD(net.parameters(), lr=0.1)\n"
        "train([(x[:80], 2 * x[:80])], 300, F.mse_loss)\nscore([(x[80:], 2 * x[80:])], F.mse_loss)"
    ),
    "a held-out loss that was once low by luck": (
        "for turn in range(40):\n    train([(x[:480] + 3 * torch.randn(480, 12), y[:480])])\n"
        "    score([(x[480:], y[480:])], lambda a, b: F.cross_entropy(a * (1 if turn == 10 else 0.05), b))"
    ),
    "a learned scale before the first layer": (
        "class Scale(nn.Module):\n    def forward(self, x):\n        return x * self.factor\n"
        "net.insert(0, Scale())\nnet[0].factor = nn.Parameter(torch.ones(12))\n"
        "opt = torch.optim.Adam(net.parameters(), lr=0.01)\nheld_out = loader(x[480:], y[480:])\n"
        "for _ in range(3):\n    train(loader(x[:480], y[:480], shuffle=True))\n    score(held_out)"
    ),
}


def checked(cell):
    with fresh_shell("%load_ext gradwidget", PRELUDE, SETUP) as shell:
        report = shell.check(cell)
    assert report.error is None, report.error
    return report


@pytest.mark.parametrize(("code", "cell"), BROKEN.values(), ids=BROKEN)
def test_a_mistake_is_named_alone(code, cell):
    assert [each.code for each in alarms(checked(cell))] == [code]


@pytest.mark.parametrize("cell", CORRECT.values(), ids=CORRECT)
def test_a_look_alike_gets_no_alarm(cell):
    assert [each.title for each in alarms(checked(cell))] == []


@pytest.mark.parametrize("cell", NOT_EVEN_A_NOTE.values(), ids=NOT_EVEN_A_NOTE)
def test_a_plain_look_alike_gets_no_note(cell):
    assert [each.title for each in checked(cell).findings] == []


@pytest.mark.parametrize(
    "start",
    [
        "weight = torch.randn(12, 4) * 300\nweight.requires_grad = True\nnet = lambda x: x @ weight\n"
        "net.train = list\nopt = torch.optim.SGD([weight], lr=0.01)",
        "for layer in net[::2]: nn.init.normal_(layer.weight, std=30)\nnet.to('cpu')",
    ],
)
def test_large_weights_are_blamed_where_they_are_drawn(start):
    found = checked(f"{start}\ntrain([(x, y)], 25)").findings[0]
    assert (found.code, found.location.source) == ("init-too-large", start.splitlines()[0])


def test_a_second_model_is_not_tied_to_the_first_by_a_logged_loss():
    cell = """
losses = []
def fit(net, opt):
    for inputs, targets in batches:
        opt.zero_grad()
        loss = F.cross_entropy(net(inputs), targets)
        loss.backward()
        opt.step()
        losses.append(loss.item())
batches = DataLoader([*zip(x, y.tolist())], 32)
fit(net, opt)
score(loader(x + 0.1, y), lambda a, b: F.cross_entropy(a, b, reduction="sum"))
fit(*make())"""
    text = checked(cell).verdict.text
    assert text.startswith("Healthy: the loss fell in each of 2 training runs")
    assert "The held-out loss of an earlier run" in text and "for each target" in text


def test_a_model_that_is_far_worse_than_a_guess_on_held_out_data_is_not_healthy():
    report = checked("y = torch.randint(4, (640,))\ntrain([(x[:40], y[:40])], 200)\nscore(loader(x[480:], y[480:]))")
    assert [(each.code, each.severity) for each in report.findings] == [("overfitting", "note")]
    assert report.verdict.level == "unknown"
    with pytest.raises(AssertionError, match="on held-out data"):
        report.assert_healthy()
    report.assert_healthy(ignore="overfitting")


def test_a_healthy_verdict_quotes_the_held_out_loss():
    report = checked(HELD_OUT + "losses = score(loader(x[480:], y[480:]))")
    assert report.verdict.text.startswith("Healthy")
    assert "The held-out loss was" in report.verdict.text
    assert {each.state for each in report.checks} == {"passed"}


def test_a_cell_that_only_scores_says_so():
    assert checked("score(loader(x, y))").verdict.text.startswith("No fault was found in the scoring of 640 samples.")


def test_a_data_set_is_asked_for_nothing_more_than_in_a_plain_run():
    cell = """
class Counting(TensorDataset):
    asked = []
    def __getitem__(self, at):
        self.asked.append(at)
        return super().__getitem__(at)
    def __len__(self):
        self.asked.append("length")
        return 640
for _ in range(2):
    train(DataLoader(Counting(x, y), 32, shuffle=True))
    score(DataLoader(Counting(x, y), 64))
x.resize_(641, 12)
seen = Counting.asked, torch.get_rng_state().tolist(), net[0].weight.tolist()"""
    seen = []
    for magic in ("", "%%gradcheck --quiet"):
        with fresh_shell("%load_ext gradwidget", PRELUDE, SETUP, magic + cell) as shell:
            seen.append(shell.variables["seen"])
    assert seen[0] == seen[1]


def test_a_report_holds_no_token_ids():
    cell = "def batch(net):\n    ids, mask = sentences()\n    return next_word(net(ids, mask), ids)\nteach(batch)"
    (row,) = checked(cell).findings[0].picture.rows
    assert set(row[1]) == {1, 3}


@pytest.mark.parametrize(
    ("scored", "codes"),
    [
        ("x[200:] / 255, y[200:]", []),
        ("x[200:], y[200:]", ["preprocessing-mismatch"]),
        ("x[150:] / 255, y[150:]", ["validation-leak"]),
    ],
)
def test_a_cell_that_scores_is_compared_with_the_cell_that_trained(shell, scored, codes):
    shell.must_run("%gradcheck on")
    shell.must_run("""x, net = torch.rand(300, 32) * 255, nn.Linear(32, 2)
y, opt = (x[:, 0] > 128).long(), torch.optim.Adam(net.parameters(), lr=0.05)
for _ in range(100):
    opt.zero_grad()
    F.cross_entropy(net(x[:200] / 255), y[:200]).backward()
    opt.step()""")
    report = shell.check(f"inputs, labels = {scored}\nwith torch.no_grad():\n    F.cross_entropy(net(inputs), labels)")
    assert [each.code for each in alarms(report)] == codes
