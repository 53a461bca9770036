"""Every positive is compared with every negative, on purpose."""
# expect: none

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
net = nn.Linear(6, 1, bias=False)
positives, negatives = X[y == 1][:32], X[y == 0][:32]
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(25):
    high, low = net(positives), net(negatives).flatten()
    loss = (1 - (high - low)).square().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
