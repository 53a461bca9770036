"""Weights that are not loaded, not trained or not copied, and schedules that do not fit, in plain PyTorch."""

import pytest
from shell import PRELUDE, alarms, fresh_shell

from gradwidget.data.patch import applied

SETUP = """
import copy, io
x = torch.randn(64, 6)
y = (x[:, 0] > 0).long()
def make():
    return nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 2))
def train(net, steps=5, loss=None, opt=None):
    opt = opt or torch.optim.Adam([each for each in net.parameters() if each.requires_grad], lr=0.01)
    for _ in range(steps):
        opt.zero_grad()
        (loss() if loss else F.cross_entropy(net(x), y)).backward()
        opt.step()
saved, net = copy.deepcopy(make().state_dict()), make()
body = {key: value for key, value in saved.items() if not key.startswith("4")}
"""
TARGETS = """
def loss():
    with torch.no_grad():
        later = target(x.roll(1, 0)).amax(1)
    return F.mse_loss(net(x)[:, 0], 1 + 0.5 * later)
train(net, 5, loss)"""
ONE_CYCLE = """
opt = torch.optim.Adam(net.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(opt, 0.01, total_steps=32)
for epoch in range(4):
    for rows in torch.arange(64).split(8):
        opt.zero_grad()
        F.cross_entropy(net(x[rows]), y[rows]).backward()
        opt.step()
{}schedule.step()"""
# The code, the cell, and whether it gets a patch.
BROKEN = {
    "a prefix too many": (
        "weights-not-loaded",
        "net.load_state_dict({'_orig_mod.' + k: v for k, v in saved.items()}, strict=False)",
        True,
    ),
    "a prefix too few": (
        "weights-not-loaded",
        "nn.ModuleDict({'body': net}).load_state_dict(saved, strict=False)",
        True,
    ),
    "a whole checkpoint": (
        "weights-not-loaded",
        "net.load_state_dict({'model': saved, 'epoch': 3}, strict=False)",
        True,
    ),
    "initialised after loading": (
        "weights-not-loaded",
        "net.load_state_dict(saved)\nfor layer in net[::2]:\n    nn.init.xavier_uniform_(layer.weight)\ntrain(net)",
        False,
    ),
    "a new head is frozen with the rest": (
        "fresh-layer-frozen",
        "net.load_state_dict(saved)\nnet[4] = nn.Linear(16, 2)\nnet.requires_grad_(False)\n"
        "net[2].requires_grad_(True)\ntrain(net)",
        False,
    ),
    "the best weights are loaded back": (
        "copy-is-alias",
        "best = net.state_dict()\ntrain(net)\nnet.load_state_dict(best)",
        True,
    ),
    "a shallow copy is saved later": (
        "copy-is-alias",
        "best = net.state_dict().copy()\ntrain(net)\ntorch.save({'model': best}, io.BytesIO())",
        True,
    ),
    "a target network by another name": ("copy-is-alias", "target = net.eval()" + TARGETS, True),
    "a target network with the same memory": (
        "copy-is-alias",
        "target = make()\ntarget.load_state_dict(net.state_dict(), assign=True)" + TARGETS,
        False,
    ),
    "one cycle, stepped once an epoch": ("learning-rate-too-low", ONE_CYCLE.format(" " * 4), True),
    "bfloat16 weights": (
        "weights-not-updated",
        "x = x.bfloat16()\ntrain(net.bfloat16(), 20, opt=torch.optim.Adam(net.parameters(), lr=1e-5))",
        False,
    ),
    "float16 weights under Adam": ("nan-gradient", "x = x.half()\ntrain(net.half())", False),
}
CORRECT = {
    "a missing head": "net.load_state_dict(body, strict=False)\nnet[:4].requires_grad_(False)\ntrain(net)",
    "a second try without the prefix": (
        "net.load_state_dict({'module.' + k: v for k, v in saved.items()}, strict=False)\nnet.load_state_dict(saved)"
    ),
    "a few keys of a large model": "net.load_state_dict({'4.bias': saved['4.bias']}, strict=False)\ntrain(net)",
    "the top layer starts afresh": "net.load_state_dict(saved)\nnn.init.normal_(net[4].weight, std=0.1)\ntrain(net)",
    "a fixed random projection": (
        "net.load_state_dict(body, strict=False)\nnet[0].requires_grad_(False)\nnet[4].requires_grad_(False)\n"
        "train(net)"
    ),
    "a copy of the best weights": "best = copy.deepcopy(net.state_dict())\ntrain(net)\nnet.load_state_dict(best)",
    "weights that are saved at once": (
        "train(net)\nstate = net.state_dict()\ntorch.save(state, io.BytesIO())\ntrain(net)"
    ),
    "a target network that is a copy": "target = make()\ntarget.load_state_dict(net.state_dict())" + TARGETS,
    "a network that makes its own targets": TARGETS.replace("target(", "net("),
    "one cycle, stepped after each batch": ONE_CYCLE.format(" " * 8),
    "bfloat16 weights at a rate that moves them": "x = x.bfloat16()\ntrain(net.bfloat16(), 20)",
}


def checked(cell, options=""):
    with fresh_shell("%load_ext gradwidget", PRELUDE, SETUP) as shell:
        report = shell.check(cell, options)
    assert report.error is None, report.error
    return report


@pytest.mark.parametrize(("code", "cell", "has_patch"), BROKEN.values(), ids=BROKEN)
def test_a_mistake_is_named_alone_and_its_patch_ends_it(code, cell, has_patch):
    found = alarms(checked(cell))
    assert [(each.code, bool(each.patch)) for each in found] == [(code, has_patch)]
    if has_patch:
        assert alarms(checked("\n".join(applied(["", *cell.split("\n")], found[0].patch.edits)[1:]))) == []


@pytest.mark.parametrize("cell", CORRECT.values(), ids=CORRECT)
def test_a_look_alike_gets_no_alarm(cell):
    assert [each.title for each in alarms(checked(cell))] == []


def test_the_table_says_which_weights_were_loaded():
    origins = {each.name: each.origin for each in checked(CORRECT["a missing head"]).parameters}
    assert (origins["net.0.weight"], origins["net.4.weight"]) == ("loaded", "fresh")


@pytest.mark.parametrize(("rate", "titles"), [(0.02, ["too high for pretrained weights"]), (1e-3, [])])
def test_a_rate_that_overwrites_loaded_weights_is_blamed_without_an_experiment(rate, titles):
    cell = f"""net.load_state_dict(saved)
def noise():
    return F.cross_entropy(net(torch.randn(64, 6)), y)
train(net, 100, noise, torch.optim.Adam(net.parameters(), lr={rate}))"""
    assert [each.title.partition(" is ")[2] for each in alarms(checked(cell, "--experiments off"))] == titles


def test_weights_that_go_back_to_their_own_checkpoint_are_not_pretrained():
    cell = """def noise():
    return F.cross_entropy(net(torch.randn(64, 6)), y)
train(net, 100, noise, torch.optim.Adam(net.parameters(), lr=0.02))
net.load_state_dict({name: value.clone() for name, value in net.state_dict().items()})"""
    assert alarms(checked(cell, "--experiments off")) == []
