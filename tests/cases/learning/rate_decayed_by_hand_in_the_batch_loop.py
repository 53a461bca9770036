"""The rate is halved after every batch, and not after every epoch."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(160, 5)
y = X @ torch.tensor([1.0, -2, 0.5, 0, 1]) + 0.1 * torch.randn(160)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(5, 16), nn.Tanh(), nn.Linear(16, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)  # <- cause
for epoch in range(14):
    for xb, yb in loader:
        loss = F.mse_loss(net(xb).squeeze(1), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
        opt.param_groups[0]["lr"] *= 0.5  # <- cause
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(14):
    for xb, yb in loader:
        loss = F.mse_loss(net(xb).squeeze(1), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
    opt.param_groups[0]["lr"] *= 0.9
