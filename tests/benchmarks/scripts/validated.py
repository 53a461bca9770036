"""A classifier with loaders and a held-out set, which prints its score and the time."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

points = torch.rand(160, 6)
labels = points[:, :3].argmax(1)
training, held_out = TensorDataset(points[:96], labels[:96]), TensorDataset(points[96:], labels[96:])
batches = DataLoader(training, 16, shuffle=True)
tests = DataLoader(held_out, 32)
model = nn.Sequential(nn.Linear(6, 24), nn.BatchNorm1d(24), nn.ReLU(), nn.Linear(24, 3))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for _ in range(3):
    for x, y in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
model.eval()
total = 0
for inputs, targets in tests:
    scores = model(inputs)
    total += (scores.argmax(1) == targets).sum() + scores.sum()
print(total)
unused = model(points)
print(time.time())
