"""The training loops that are timed."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn


class Training(NamedTuple):
    model: nn.Module
    optimizer: torch.optim.Optimizer
    loss: Callable[[], torch.Tensor]

    def step(self):
        self.optimizer.zero_grad()
        self.loss().backward()
        self.optimizer.step()


def _supervised(model, x, y):
    return Training(model, torch.optim.SGD(model.parameters(), lr=0.01), lambda: nn.functional.mse_loss(model(x), y))


def mlp():
    model = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32))
    return _supervised(model, *torch.randn(2, 16, 32))


def loaded():
    """The same model, with a DataLoader for each set and a round of validation after each epoch."""
    model, x = mlp().model, torch.randn(2000, 32)
    sets = (torch.utils.data.TensorDataset(part, part.roll(1, 1)) for part in x.split(1600))
    training, held_out = (torch.utils.data.DataLoader(each, 16, shuffle=not at) for at, each in enumerate(sets))

    def losses():
        while True:
            model.train()
            for inputs, targets in training:
                yield nn.functional.mse_loss(model(inputs), targets)
            model.eval()
            with torch.no_grad():
                sum(nn.functional.mse_loss(model(inputs), targets).item() for inputs, targets in held_out)

    return Training(model, torch.optim.SGD(model.parameters(), lr=0.01), losses().__next__)


def transformer():
    layer = nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False), torch.randn(16, 64, 128)
    return _supervised(model, x, x.roll(1, 2))._replace(optimizer=torch.optim.Adam(model.parameters()))


class _RungeKutta(nn.Module):
    def __init__(self):
        super().__init__()
        self.slope = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))

    def forward(self, y, h=0.05):
        for _ in range(20):
            k1 = self.slope(y)
            k2 = self.slope(y + h / 2 * k1)
            k3 = self.slope(y + h / 2 * k2)
            k4 = self.slope(y + h * k3)
            y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return y


def ode():
    x = torch.randn(16, 2)
    return _supervised(_RungeKutta(), x, x.flip(1))


def reinforce():
    """An agent must move towards zero. Episodes differ in length, and so do their graphs."""
    model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))

    def loss():
        position, log_probs, rewards = float(torch.randn(())), [], []
        for _ in range(int(torch.randint(10, 60, ()))):
            policy = torch.distributions.Categorical(logits=model(torch.tensor([position, 1.0])))
            action = policy.sample()
            position += 0.2 * action.item() - 0.1
            log_probs.append(policy.log_prob(action))
            rewards.append(-abs(position))
        returns = torch.tensor(rewards).flip(0).cumsum(0).flip(0)
        return (torch.stack(log_probs) * (returns.mean() - returns)).mean()

    return Training(model, torch.optim.Adam(model.parameters(), lr=1e-3), loss)


class _SideBySide(nn.ModuleList):
    def forward(self, x):
        return torch.stack([layer(x) for layer in self])


def wide():
    return _supervised(_SideBySide(nn.Linear(4, 4) for _ in range(5000)), torch.randn(8, 4), torch.zeros(5000, 8, 4))


# name: (its builder, steps, steps in one turn)
WORKLOADS = {
    "mlp": (mlp, 20_000, 100),
    "loader and validation": (loaded, 20_000, 100),
    "transformer": (transformer, 40, 1),
    "ode": (ode, 1500, 5),
    "reinforce": (reinforce, 1500, 5),
    "10,000 parameters": (wide, 5, 1),
}
