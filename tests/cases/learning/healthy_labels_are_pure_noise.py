"""A control experiment with shuffled labels stays at chance."""
# expect: none
# verdict: not-learning

# %% setup
X, y = torch.randn(2000, 8), torch.randint(0, 4, (2000,))
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for xb, yb in zip(X.split(50), y.split(50)):
    loss = F.cross_entropy(net(xb), yb)
    opt.zero_grad()
    loss.backward()
    opt.step()
