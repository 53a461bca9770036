"""A classifier with dropout and clipping, scored after each epoch."""

import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Linear(6, 12)
        self.block = nn.Sequential(nn.Linear(12, 12), nn.Dropout(0.2))
        self.head = nn.Linear(12, 3)

    def forward(self, x):
        x = torch.tanh(self.stem(x))
        x = x + self.block(x)
        return self.head(x)


points = torch.randn(48, 6)
labels = points[:, :3].argmax(1)
model = Classifier()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for epoch in range(1000):
    total = 0.0
    for x, y in zip(points.split(16), labels.split(16), strict=True):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        total += loss.item()
    model.eval()
    with torch.no_grad():
        scores = model(points).numpy()
    model.train()
    if epoch == 999:
        final = model(points)
        print(total, scores, final.detach())
