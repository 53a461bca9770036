"""A validation error is written out by hand, in train mode, in a decorated function."""
# expect: wrong-train-mode
# needs: indexing

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
net = nn.Sequential(nn.Linear(5, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 1))
@torch.no_grad()  # <- cause
def validate():
    error = ((net(X[128:]).squeeze(1) - y[128:]) ** 2).mean().item()  # <- cause
    return error
# %% fixed setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
net = nn.Sequential(nn.Linear(5, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 1))
@torch.no_grad()
def validate():
    net.eval()
    error = ((net(X[128:]).squeeze(1) - y[128:]) ** 2).mean().item()
    net.train()
    return error
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(6):
    for xb, yb in zip(X[:128].split(32), y[:128].split(32)):
        loss = F.mse_loss(net(xb).squeeze(1), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(validate())  # <- cause
