"""The update assigns to the loop's variable."""
# expect: weights-not-updated

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
for epoch in range(20):
    net.zero_grad()
    F.cross_entropy(net(X), y).backward()
    for p in net.parameters():
        p = p - 0.1 * p.grad  # <- cause
# %% fixed check
for epoch in range(20):
    net.zero_grad()
    F.cross_entropy(net(X), y).backward()
    for p in net.parameters():
        p.data = p.data - 0.1 * p.grad
