"""What a finding says is true of the run, and following it repairs the program."""

import pytest
from shell import PRELUDE, alarms, blamed, fresh_shell

from gradwidget.data.patch import applied

TRAIN = """
for _ in range({steps}):
    optimizer.zero_grad()
    loss = {loss}
    loss.backward()
    optimizer.step()
"""
SGD = "optimizer = torch.optim.SGD(model.parameters(), lr=0.1)"
DATA = "x = torch.randn(32, 4)\nlabels = (x[:, 0] > 0).long()"
CLASSIFY = TRAIN.format(steps=30, loss="F.cross_entropy(model(x), labels)")


def checked(*cells, options=""):
    with fresh_shell("%load_ext gradwidget", PRELUDE, DATA, *cells[:-1]) as shell:
        return shell.check(cells[-1], options)


def new_lines(finding):
    return [line.strip() for edit in finding.patch.edits for line in edit.new]


def test_an_attribute_that_a_weight_overwrites_becomes_a_local_variable():
    model = """
class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.links = torch.ones(4, 2)
        self.gate = nn.Parameter(torch.rand(4, 2))

    def forward(self, x):
        self.links = self.links * self.gate
        return x @ self.links
"""
    (finding,) = alarms(checked(model, f"model = Gated()\n{SGD}{CLASSIFY}"))
    assert new_lines(finding) == ["links = self.links * self.gate", "return x @ links"]


def test_other_cells_do_not_turn_numpy_inside_a_loss_into_a_call_for_detach():
    build = f"model = nn.Linear(4, 2)\n{SGD}"
    loop = TRAIN.format(steps=3, loss="torch.from_numpy(np.log(np.cosh(error))).mean()")
    with fresh_shell("%load_ext gradwidget", PRELUDE, DATA, "import numpy as np") as shell:
        shell.check(build + CLASSIFY)
        for error in ("(model(x) - 1).detach().numpy()", "model(x) - 1"):
            report = shell.check(build + loop.replace("    loss =", f"    error = {error}\n    loss ="))
    assert "with torch functions" in report.findings[0].fix


@pytest.mark.parametrize(
    ("guess", "loss", "repaired"),
    [
        ("logits.sigmoid().round()", "F.binary_cross_entropy_with_logits(guess, y)", "logits"),
        ("torch.round(torch.sigmoid(logits))", "F.binary_cross_entropy(guess, y)", "torch.sigmoid(logits)"),
        ("logits.sigmoid().round()", "nn.MSELoss()(guess, y)", "logits.sigmoid()"),
        ("(logits > 0).float()", "F.binary_cross_entropy_with_logits(guess, y)", "logits"),
        ("(logits.sigmoid() > 0.5).float()", "F.binary_cross_entropy(guess, y)", "logits.sigmoid()"),
    ],
)
def test_a_loss_gets_the_scores_in_place_of_a_rounded_guess(guess, loss, repaired):
    cell = f"model, y = nn.Linear(4, 1), labels[:, None].float()\n{SGD}" + TRAIN.format(steps=60, loss=loss)
    cell = cell.replace("    loss =", f"    logits = model(x)\n    guess = {guess}\n    loss =")
    (finding,) = alarms(checked(cell))
    assert "detach" not in finding.fix.partition(". ")[0]
    assert new_lines(finding) == [f"loss = {loss.replace('guess', repaired)}"]
    mended = "\n".join(applied(["%%gradcheck", *cell.split("\n")], finding.patch.edits)[1:])
    assert checked(mended).verdict.text.startswith("Healthy")


MLP = """
class MLP(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = nn.Linear(4, 8), nn.Linear(8, 2)

    def forward(self, x):
        hidden = self.hidden(x).relu(){cut}
        return self.out(hidden)
"""


def test_a_model_that_was_built_again_needs_its_optimizer_cell_again():
    (finding,) = alarms(checked(MLP.format(cut=""), "model = MLP()", SGD, "model = MLP()", CLASSIFY))
    assert finding.fix.startswith("Run Cell In[6] again")
    assert finding.patch is None
    assert not alarms(checked(MLP.format(cut=""), "model = MLP()", SGD, "model = MLP()", SGD, CLASSIFY))


def test_a_class_that_was_edited_needs_its_model_built_again():
    cells = (MLP.format(cut=".detach()"), f"model = MLP()\n{SGD}", MLP.format(cut=""))
    (finding,) = alarms(checked(*cells, CLASSIFY))
    assert "older definition of `MLP`" in finding.title
    assert finding.location.source == "model = MLP()"
    assert finding.fix.startswith("Run Cell In[5] again")
    assert finding.patch is None
    assert not any("detach" in span.location.source for span in finding.spans)


def test_a_class_that_ran_again_unchanged_keeps_its_finding():
    cells = (MLP.format(cut=".detach()"), f"model = MLP()\n{SGD}", MLP.format(cut=".detach()"))
    assert blamed(checked(*cells, CLASSIFY)) == [("graph-detached", "hidden = self.hidden(x).relu().detach()")]


@pytest.mark.parametrize(
    ("build", "line"),
    [
        ("model = nn.Sequential(\n    nn.Linear(4, 2),\n    {},\n)", "{},"),
        ("model = nn.Sequential(nn.Linear(4, 2))\nmodel.add_module('last', {})", "model.add_module('last', {})"),
        (
            "layers = []\nfor size in [2]:\n    layers.append(nn.Linear(4, size))\n    layers.append({})\n"
            "model = nn.Sequential(*layers)",
            "layers.append({})",
        ),
    ],
)
@pytest.mark.parametrize(
    ("layer", "code"),
    [
        ("nn.Softmax(dim=1)", "activation-before-loss"),
        ("nn.Linear(3, 2)", "shape-mismatch"),
        ("nn.Dropout(1.0)", "zero-gradient"),
        ("nn.LogSoftmax(dim=0)", "wrong-dim"),
    ],
)
def test_the_line_that_holds_the_layer_is_blamed(build, line, layer, code):
    assert blamed(checked(f"{build.format(layer)}\n{SGD}", CLASSIFY))[0] == (code, line.format(layer))


def test_a_one_way_gru_has_no_backward_direction():
    loss = "F.cross_entropy(model(x[..., None])[0][:, 0], labels)"
    (finding,) = alarms(checked(f"model = nn.GRU(1, 2, batch_first=True)\n{SGD}" + TRAIN.format(steps=5, loss=loss)))
    assert "last position" in finding.fix
    assert "backward direction" not in finding.fix


def test_a_parameter_that_was_never_initialised_is_not_put_down_to_an_earlier_run():
    model = "model = nn.Linear(4, 2)\nmemory = torch.full((2,), torch.nan)\nmodel.bias = nn.Parameter(memory)"
    finding = checked(f"{model}\n{SGD}{CLASSIFY}").findings[0]
    assert finding.title == "`model.bias` holds NaN or infinity before the first update"
    assert finding.location.source == "model.bias = nn.Parameter(memory)"


def test_a_square_has_a_derivative_everywhere():
    spoil = "    if _ == 150:\n        model.weight.data.numpy()[0] = float('nan')"
    loop = TRAIN.format(steps=200, loss="(model(x) - 1).pow(2).mean()") + spoil
    finding = checked(f"model = nn.Linear(4, 2)\n{SGD}{loop}").findings[0]
    assert finding.code == "nan-gradient"
    assert "no derivative" not in finding.what + finding.fix


def test_every_call_of_autograd_grad_is_counted():
    cell = "w = torch.ones(3, requires_grad=True)\nfor _ in range(120):\n"
    cell += "    torch.autograd.grad(sum(w**n for n in range(9)).sum(), w)"
    assert "in 120 calls" in checked(cell).verdict.text


def test_layers_behind_dead_units_were_used():
    model = "model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))"
    report = checked(f"{model}\n{SGD}{CLASSIFY}    if _ == 9:\n        model[0].bias.data.fill_(-99)")
    assert not any("not used" in (each.reason or "") for each in report.parameters)
