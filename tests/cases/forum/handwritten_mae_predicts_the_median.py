"""My regressor outputs nearly the same number for every wine."""
# expect: loss-broadcast

# %% setup
X = torch.randn(96, 5)
quality = X[:, 0] - 2 * X[:, 1]
model = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 1))
def mae(pred, target):
    return torch.mean(torch.abs(pred - target))  # <- cause
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(20):
    for xb, yb in zip(X.split(32), quality.split(32)):
        loss = mae(model(xb), yb)  # <- cause
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% fixed check
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(20):
    for xb, yb in zip(X.split(32), quality.split(32)):
        loss = mae(model(xb).squeeze(1), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% proof
(model(X).flatten() - quality).abs().mean().item() > 1
