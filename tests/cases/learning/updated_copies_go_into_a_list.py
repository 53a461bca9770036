"""New weights are computed into a list that the model never sees."""
# expect: weights-not-updated

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
for epoch in range(20):
    net.zero_grad()
    F.cross_entropy(net(X), y).backward()
    with torch.no_grad():
        state = net.state_dict()
        for name, p in net.named_parameters():
            state[name] = p - 0.1 * p.grad  # <- cause
# %% fixed check
for epoch in range(20):
    net.zero_grad()
    F.cross_entropy(net(X), y).backward()
    with torch.no_grad():
        state = net.state_dict()
        for name, p in net.named_parameters():
            state[name] -= 0.1 * p.grad
