"""A GAN that learns a shifted cloud of points."""

import torch
from torch import nn

forger = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 2))
judge = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))
forger_optimizer = torch.optim.Adam(forger.parameters(), lr=0.01)
judge_optimizer = torch.optim.Adam(judge.parameters(), lr=0.01)
softplus = nn.Softplus()

while True:
    real = torch.randn(16, 2) + 2
    fake = forger(torch.randn(16, 3))

    forger_loss = softplus(-judge(fake)).mean()
    forger_optimizer.zero_grad()
    forger_loss.backward()
    forger_optimizer.step()

    judge_optimizer.zero_grad()
    on_real = softplus(-judge(real)).mean()
    on_fake = softplus(judge(fake.detach())).mean()
    judge_loss = on_real + on_fake
    judge_loss.backward()
    judge_optimizer.step()
