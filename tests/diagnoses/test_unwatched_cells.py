"""A cause in a cell that was not watched is located from source, and must be about the right tensor."""

import pytest
from shell import blamed

NET = """\
import copy
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(3, 3, bias=False), nn.Linear(3, 1, bias=False)
    def forward(self, x):
        return self.head(self.body(x))
net, other = Net(), Net().eval()
"""
STEPS = "for _ in range(3): (net(torch.ones(2, 3)) - 1).sum().backward()"
# Source cannot show what this does.
FREEZE_UNSEEN = "[setattr(p, 'requires_grad', False) for p in net.parameters()]"


def blamed_line(shell, *cells):
    shell.must_run(NET, *cells)
    ((_, line),) = blamed(shell.check(STEPS))
    return line


def test_line_is_named_only_if_it_is_the_one_candidate(shell):
    assert blamed_line(shell, "net.requires_grad_(False)") == "net.requires_grad_(False)"
    assert blamed_line(shell, "net.head.requires_grad_(False)", "net.body.requires_grad_(False)") is None


def test_grad_mode_left_off(shell):
    assert blamed_line(shell, "torch.set_grad_enabled(False)") == "torch.set_grad_enabled(False)"


@pytest.mark.parametrize(
    "cell",
    [
        "other.requires_grad_(False)",
        "for p in other.parameters(): p.requires_grad = False",
        "teacher = copy.deepcopy(net)\nteacher.requires_grad_(False)",
        "part = other.body\nfor name, p in part.named_parameters(): p.requires_grad = False",
    ],
)
@pytest.mark.parametrize("guilty", [FREEZE_UNSEEN, "for p in net.parameters(): p.requires_grad = False"])
def test_freezing_of_another_model_is_not_blamed(shell, cell, guilty):
    assert blamed_line(shell, guilty, cell) == (None if guilty == FREEZE_UNSEEN else guilty)


@pytest.mark.parametrize(
    ("before", "guilty", "after"),
    [
        ("", "other.requires_grad_(False)", "net = copy.deepcopy(other)"),
        ("", "other.requires_grad_(False)", "net = nn.Sequential(other, nn.Tanh())"),
        ("def build(): return nn.Sequential(other)", "other.requires_grad_(False)", "net = build()"),
        ("weights = list(net.parameters())", "for w in weights: w.requires_grad = False", ""),
        ("", "def freeze(model): model.requires_grad_(False)", "freeze(net)"),
    ],
)
def test_freezing_under_another_name_is_blamed(shell, before, guilty, after):
    assert blamed_line(shell, before, guilty, after) == guilty


def test_guessed_line_is_marked_and_a_watched_one_is_not(shell):
    shell.must_run(NET, "net.requires_grad_(False)")
    report = shell.check(STEPS)
    assert report.to_dict()["findings"][0]["location"]["guessed"] is True
    assert "line 1 (a guess from the source)" in str(report)
    assert "%gradcheck on" in report.findings[0].what
    shell.must_run("%gradcheck on", NET, "net.requires_grad_(False)")
    assert shell.check(STEPS).findings[0].location.guessed is False
