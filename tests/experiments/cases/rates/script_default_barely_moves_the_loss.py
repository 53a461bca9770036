"""A script runs with its defaults, and the loss changes in the third decimal."""
# expect: learning-rate-too-low

# %% setup
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--lr", type=float, default=1e-6)  # <- cause
args = parser.parse_args([])
points = torch.randn(200, 2)
inside = (points.norm(dim=1) < 1.2).long()
# %% check
model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))
optimizer = torch.optim.AdamW(model.parameters(), lr=args.lr)  # <- cause
for epoch in range(args.epochs):
    for x, y in zip(points.split(25), inside.split(25)):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
# %% fixed setup
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--lr", type=float, default=1e-2)
args = parser.parse_args([])
points = torch.randn(200, 2)
inside = (points.norm(dim=1) < 1.2).long()
# %% proof
not F.cross_entropy(model(points), inside) < 0.45
