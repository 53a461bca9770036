"""A linear model cannot separate the classes at any rate."""
# expect: none
# verdict: not-learning

# %% setup
x = torch.rand(400, 2) * 2 - 1
y = (x[:, 0] * x[:, 1] > 0).long()
# %% check
net = nn.Linear(2, 2)
opt = torch.optim.SGD(net.parameters(), lr=1e-3)
for step in range(80):
    opt.zero_grad()
    F.cross_entropy(net(x), y).backward()
    opt.step()
