"""Real training runs, broken and healthy, for the tests and the benchmark."""

import contextlib

import torch
from torch import nn
from torch.nn import functional

import gradwidget


def two_layer_net(broken=False):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    x, y = torch.randn(32, 4), torch.randn(32, 1)
    with contextlib.suppress(RuntimeError), gradwidget.watch() as watched:
        for _ in range(30):
            optimizer.zero_grad()
            prediction = net(x).detach() if broken else net(x)
            loss = functional.mse_loss(prediction, y)
            loss.backward()
            optimizer.step()
    return watched.report


def unrolled_rnn(broken=False, length=20):
    torch.manual_seed(0)
    cell, head = nn.RNNCell(3, 8), nn.Linear(8, 1)
    optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()], lr=0.01)
    state = torch.zeros(4, 8)
    with contextlib.suppress(RuntimeError), gradwidget.watch() as watched:
        for _ in range(10):
            optimizer.zero_grad()
            state = state if broken else state.detach()
            for x in torch.randn(length, 4, 3):
                state = cell(x, state)
            loss = head(state).pow(2).mean()
            loss.backward()
            optimizer.step()
    return watched.report


class Transformer(nn.Module):
    def __init__(self, depth, cut_after=None):
        super().__init__()
        self.embed = nn.Embedding(50, 16)
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True) for _ in range(depth))
        self.norm = nn.LayerNorm(16)
        self.head = nn.Linear(16, 50)
        self.cut_after = cut_after

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for index, layer in enumerate(self.layers):
            hidden = layer(hidden)
            if index == self.cut_after:
                hidden = hidden.detach()
        return self.head(self.norm(hidden))


def transformer(broken=False, depth=12, steps=8):
    torch.manual_seed(0)
    model = Transformer(depth, cut_after=3 if broken else None)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    tokens = torch.randint(50, (4, 8))
    with gradwidget.watch() as watched:
        for _ in range(steps):
            optimizer.zero_grad()
            loss = functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            loss.backward()
            optimizer.step()
    return watched.report


def gan(broken=False):
    torch.manual_seed(0)
    generator = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2))
    critic = nn.Sequential(nn.Linear(2, 16), nn.LeakyReLU(0.2), nn.Linear(16, 1))
    generator_optimizer = torch.optim.Adam(generator.parameters(), lr=1e-3)
    critic_optimizer = torch.optim.Adam(critic.parameters(), lr=1e-3)
    with contextlib.suppress(RuntimeError), gradwidget.watch() as watched:
        for _ in range(15):
            real, fake = torch.randn(32, 2) + 2, generator(torch.randn(32, 4))
            critic_optimizer.zero_grad()
            judged = fake if broken else fake.detach()
            critic_loss = functional.softplus(-critic(real)).mean() + functional.softplus(critic(judged)).mean()
            critic_loss.backward()
            critic_optimizer.step()
            generator_optimizer.zero_grad()
            generator_loss = functional.softplus(-critic(fake)).mean()
            generator_loss.backward()
            generator_optimizer.step()
    return watched.report


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return x + 0.01 * self.down(self.up(x).tanh())


def many_parameters(count, steps=3):
    torch.manual_seed(0)
    net = nn.Sequential(*(Residual() for _ in range(count // 4)))
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    with gradwidget.watch() as watched:
        for _ in range(steps):
            optimizer.zero_grad()
            loss = net(torch.randn(8, 4)).pow(2).mean()
            loss.backward()
            optimizer.step()
    return watched.report
