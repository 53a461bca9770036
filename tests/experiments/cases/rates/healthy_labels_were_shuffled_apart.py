"""The labels have nothing to do with the rows, and the rate is an ordinary one."""
# expect: none
# verdict: not-learning

# %% setup
x, y = torch.randn(2000, 10), torch.randint(3, (2000,))
# %% check
net = nn.Sequential(nn.Linear(10, 64), nn.ReLU(), nn.Linear(64, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for a, b in zip(x.split(20), y.split(20)):
    opt.zero_grad()
    F.cross_entropy(net(a), b).backward()
    opt.step()
