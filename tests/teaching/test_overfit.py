import copy
import random
import threading

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import gradwidget
from gradwidget import overfit


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def mlp(outputs=3, *after):
    return nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, outputs), *after)


def classes():
    return torch.randn(30, 4), torch.arange(30) // 10  # sorted, so that the first ten rows are of one class


def values():
    return torch.randn(30, 4), torch.randn(30, 1)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp()

    def forward(self, left, right):
        return {"scores": self.net(left - right)}


def _scores_loss(output, targets):
    return F.cross_entropy(output["scores"], targets)


def _two_inputs(pack):
    x, y = classes()
    return TwoInputs(), (pack(x, torch.randn(30, 4)), y), _scores_loss


class OwnLoss(nn.Module):
    def __init__(self, pack, *after):
        super().__init__()
        self.net, self.pack = mlp(3, *after), pack

    def forward(self, x, labels=None):
        scores = self.net(x)
        return scores if labels is None else self.pack(scores, F.cross_entropy(scores, labels))


def _as_dict():
    return dict(zip(("x", "labels"), classes(), strict=True))


def _with_frozen(model, part):
    model[part].requires_grad_(False)
    return model


MEMORISE = {
    "classifier": lambda: (mlp(), classes(), F.cross_entropy),
    "regression": lambda: (mlp(1), values(), nn.MSELoss()),
    "absolute error": lambda: (mlp(1), values(), F.l1_loss),
    "a loss that cannot reach zero": lambda: (mlp(), classes(), nn.CrossEntropyLoss(label_smoothing=0.2)),
    "probabilities": lambda: (mlp(1, nn.Sigmoid()), (torch.randn(30, 4), torch.rand(30, 1).round()), nn.BCELoss()),
    "dropout": lambda: (mlp(3, nn.Dropout(0.9)), classes(), F.cross_entropy),
    "lazy layers": lambda: (nn.Sequential(nn.LazyLinear(32), nn.Tanh(), nn.LazyLinear(3)), classes(), F.cross_entropy),
    "a dict batch": lambda: (OwnLoss(None), _as_dict(), F.cross_entropy),
    "a dict batch and its own loss": lambda: (OwnLoss(lambda scores, loss: {"loss": loss}), _as_dict()),
    "scores and its own loss": lambda: (OwnLoss(lambda *both: both), classes()),
    "a loss_fn that only picks": lambda: (
        OwnLoss(lambda *both: both),
        (b := _as_dict(), b["labels"]),
        lambda a, _: a[1],
    ),
    "a tuple of inputs": lambda: _two_inputs(lambda *both: both),
    "a dict of inputs": lambda: _two_inputs(lambda left, right: {"right": right, "left": left}),
}


@pytest.mark.parametrize("case", MEMORISE)
def test_a_sound_model_memorises(case):
    result = overfit(*MEMORISE[case](), progress=False)
    assert result.memorised
    assert result.suspects == ()
    assert "memorised 10 samples" in repr(result)


FAIL = {
    "wrong-dim": lambda: (mlp(3, nn.Softmax(0)), classes(), F.cross_entropy),
    "missing-nonlinearity": lambda: (
        nn.Sequential(nn.Linear(1, 9), nn.Linear(9, 1)),
        (torch.randn(30, 1), torch.randn(30, 1)),
        F.mse_loss,
    ),
    "activation-before-loss": lambda: (mlp(3, nn.Softmax(1)), classes(), F.cross_entropy),
    "wrong-loss-input": lambda: (mlp(), classes(), F.nll_loss),
    "loss-broadcast": lambda: (mlp(1), (torch.randn(30, 4), torch.randn(30)), lambda a, b: (a - b).square().mean()),
    "same input": lambda: (mlp(), (torch.ones(30, 4), classes()[1]), F.cross_entropy),
    "targets are large": lambda: (mlp(1), (torch.randn(30, 4), 1e5 * torch.rand(30, 1)), F.mse_loss),
    "graph-detached": lambda: (mlp(3, Apply(torch.detach)), classes(), F.cross_entropy),
    "`sqrt` makes NaN": lambda: (mlp(1, Apply(lambda x: (x - 9).sqrt())), values(), F.mse_loss),
    "`sqrt` has no finite derivative": lambda: (mlp(1, Apply(lambda x: (x * 0).sqrt())), values(), F.mse_loss),
    "non-differentiable-op": lambda: (mlp(1, Apply(torch.round)), values(), F.mse_loss),
    "is frozen": lambda: (_with_frozen(nn.Sequential(nn.Linear(4, 1), nn.Linear(1, 1)), 0), values(), F.mse_loss),
    "different losses": lambda: (mlp(1, Apply(lambda x: x + 3 * torch.randn_like(x))), values(), F.mse_loss),
    "only one of the 10": lambda: (mlp(1), values(), lambda a, b: F.softplus(-b.sign() * a[0]).mean()),
    "on the model's output": lambda: (mlp(1), (torch.randn(30, 4), torch.randn(30)), nn.MSELoss()),
    "needs raw scores": lambda: (OwnLoss(lambda scores, loss: loss, nn.Softmax(1)), _as_dict()),
    "too small": lambda: (nn.Linear(4, 1), values(), F.mse_loss),
    "cannot reach": lambda: (mlp(1, nn.Sigmoid()), values(), F.mse_loss),
}


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("words", FAIL)
def test_the_first_suspect_of_a_broken_model_is_its_fault(words):
    result = overfit(*FAIL[words](), progress=False)
    assert not result
    assert words in result.suspects[0]
    assert "did not memorise" in repr(result)
    assert "<img" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"steps": 12, "learning_rates": [1e-2]}, "more `steps`"),
        ({"steps": 40, "learning_rates": [1e-5]}, "higher `learning_rates`"),
        ({"steps": 5, "learning_rates": [1e3]}, "lower `learning_rates`"),
        ({"learning_rates": [1e30]}, "NaN or infinite at every learning rate"),
    ],
)
def test_the_settings_are_suspected_when_the_curves_point_at_them(options, words):
    assert words in overfit(mlp(1), values(), F.mse_loss, progress=False, **options).suspects[0]


def test_a_layer_without_gradient_is_named_even_if_the_rest_memorises():
    model = nn.Sequential(nn.Linear(4, 4), Apply(torch.detach), mlp())
    result = overfit(model, classes(), F.cross_entropy, progress=False)
    assert result.memorised
    assert "graph-detached" in repr(result)
    assert "`model.0`" in repr(result)


def test_a_loss_that_squeezes_its_input_is_not_blamed_for_broadcasting():
    batch = torch.randn(30, 4), torch.randn(30)
    result = overfit(nn.Linear(4, 1), batch, lambda output, y: F.mse_loss(output.squeeze(1), y), progress=False)
    assert "too small" in result.suspects[0]


def test_learning_only_the_mean_is_not_memorising():
    blind = nn.Sequential(Apply(torch.zeros_like), nn.Linear(4, 1))
    result = overfit(blind, (torch.randn(30, 4), 20 + torch.randn(30, 1)), F.mse_loss, learning_rates=[1])
    assert result.trials[-1].losses[-1] < 0.01 * result.trials[-1].losses[0]
    assert not result


def test_loss_below_replaces_the_built_in_test():
    result = overfit(mlp(), classes(), F.nll_loss, loss_below=-1, progress=False)
    assert result.memorised
    assert all(trial.losses[-1] < -1 <= trial.losses[-2] for trial in result.trials if trial.memorised)


def test_the_model_the_batch_and_the_random_state_are_untouched():
    def noisy(x):
        return x.mul_(1 + 1e-3 * (random.random() + np.random.rand() + torch.rand(())))

    model = nn.Sequential(Apply(noisy), mlp(3, nn.BatchNorm1d(3), nn.Dropout(0.5))).eval()
    x, y = classes()
    model.kept = model(x)
    model.kept.sum().backward(retain_graph=True)

    def state():
        tensors = [*model.state_dict().values(), *(each.grad for each in model.parameters()), model.kept, x, y]
        settings = [(each.training, getattr(each, "p", None)) for each in model.modules()]
        generators = (random.getstate(), np.random.get_state()[1:], torch.get_rng_state().tolist())
        return copy.deepcopy(([each.tolist() for each in tensors], settings, repr(generators)))

    def penalised(output, targets):
        return F.cross_entropy(output, targets) + 1e-6 * model[1][0].weight.square().sum()

    before = state()
    assert overfit(model, (x, y), penalised, progress=False)
    assert state() == before
    with pytest.raises(IndexError):
        overfit(model, (x, y + 3), penalised)
    assert state() == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_with_gradients_switched_off_and_leaves_them_so(mode):
    model = mlp()
    with mode():
        assert overfit(model, classes(), F.cross_entropy, progress=False)
        assert not torch.is_grad_enabled()


def test_a_checked_cell_reports_on_the_users_training_alone():
    model, (x, y) = mlp(), classes()
    with gradwidget.watch() as watch:
        overfit(model, (x, y), F.cross_entropy, steps=20, progress=False)
        F.cross_entropy(model(x), y).backward()
    assert watch.report.verdict.level == "healthy"
    assert watch.report.history.total_steps == 1
    assert [each.name for each in watch.report.parameters] == [f"model.{name}" for name in model.state_dict()]


def test_progress_and_the_plot_show_each_learning_rate(capsys):
    result = overfit(mlp(), classes(), F.cross_entropy, samples=5, steps=7, learning_rates=[1e-4, 1e-3])
    assert [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()] == [
        "learning rate 0.0001",
        "learning rate 0.001",
    ]
    assert (result.samples, [len(trial.losses) for trial in result.trials]) == (5, [8, 8])
    assert [tuple(line.get_ydata()) for line in result.plot().axes[0].lines] == [each.losses for each in result.trials]


def _with_lock():
    model = mlp()
    model.lock = threading.Lock()
    return model


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"model": print}, TypeError, "must be an nn.Module"),
        ({"model": nn.ReLU()}, ValueError, "nothing to train"),
        ({"model": mlp().requires_grad_(False)}, ValueError, "nothing to train"),
        ({"model": _with_lock()}, TypeError, "cannot be copied"),
        ({"model": nn.Linear(5, 3)}, RuntimeError, r"loss_fn\(model\(inputs\), targets\)"),
        ({"batch": torch.ones(2, 4)}, TypeError, r"must be \(inputs, targets\)"),
        ({"batch": (torch.ones(3, 4), [0, 1, 2])}, TypeError, "targets must be a tensor"),
        ({"batch": (torch.ones(3, 4), torch.arange(2))}, ValueError, r"sizes \[3, 2\]"),
        ({"batch": (torch.ones(1, 4), torch.arange(1))}, ValueError, "at least 2 samples"),
        ({"batch": (torch.ones(3, 4), torch.ones(3).long())}, ValueError, "the same target"),
        ({"loss_fn": nn.CrossEntropyLoss}, TypeError, "pass an instance"),
        ({"batch": {"x": torch.ones(3, 4)}}, ValueError, 'targets under "labels"'),
        ({"model": OwnLoss(lambda scores, loss: scores), "loss_fn": None}, TypeError, "did not return one loss"),
        ({"loss_fn": "mse"}, TypeError, "must be a function"),
        ({"loss_fn": lambda *both: F.cross_entropy(*both).item()}, TypeError, "must return a tensor"),
        ({"loss_fn": nn.CrossEntropyLoss(reduction="none")}, ValueError, "one number"),
        ({"samples": 1}, ValueError, "samples must be"),
        ({"steps": 0.5}, ValueError, "steps must be"),
        ({"learning_rates": 0.1}, ValueError, "list of positive numbers"),
        ({"learning_rates": [0]}, ValueError, "list of positive numbers"),
    ],
)
def test_bad_input_is_refused_with_the_reason(change, error, words):
    with pytest.raises(error, match=words):
        overfit(**{"model": mlp(), "batch": classes(), "loss_fn": F.cross_entropy, **change})
