"""Losses for each sample are weighted by a column."""
# expect: loss-broadcast

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
weights = torch.rand(192, 1)  # <- cause
# %% fixed setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
weights = torch.rand(192)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    loss = (F.cross_entropy(net(X), y, reduction="none") * weights).mean()  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
