"""My net predicts a mean and a variance; the likelihood is NaN."""
# expect: non-finite-loss | nan-gradient

# %% setup
x = torch.randn(100, 3)
y = x[:, 0] + 0.5 * torch.randn(100)
net = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 2))
def nll(out, y):
    mu, var = out[:, 0], out[:, 1]
    return 0.5 * (torch.log(var) + (y - mu) ** 2 / var).mean()  # <- cause
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
seen = []
for epoch in range(30):
    opt.zero_grad()
    loss = nll(net(x), y)
    loss.backward()
    opt.step()
    seen.append(loss.item())
# %% fixed setup
x = torch.randn(100, 3)
y = x[:, 0] + 0.5 * torch.randn(100)
net = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 2))
def nll(out, y):
    mu, var = out[:, 0], F.softplus(out[:, 1]) + 1e-3
    return 0.5 * (torch.log(var) + (y - mu) ** 2 / var).mean()
# %% proof
not torch.tensor(seen).isfinite().all().item()
