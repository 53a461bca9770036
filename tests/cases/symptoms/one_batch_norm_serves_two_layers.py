"""A model trains well, and is far worse in eval mode on the very same data."""
# expect: batchnorm-stats-mismatch

# %% setup
X = torch.randn(160, 4)
y = (X[:, 0] > 0).long()
def train(net, loss):
    opt = torch.optim.Adam(net.parameters(), lr=0.03)
    for _ in range(80):
        rows = torch.randperm(100)[:64]
        opt.zero_grad()
        loss(net(X[rows]), y[rows]).backward()
        opt.step()

# %% check diff
  first = nn.BatchNorm1d(8)  # <- cause
- second = first  # <- cause
+ second = nn.BatchNorm1d(8)
  net = nn.Sequential(nn.Linear(4, 8), first, nn.ReLU(), nn.Linear(8, 8), second, nn.Linear(8, 2))  # <- cause
  net[0].requires_grad_(False).bias += 4
  train(net, F.cross_entropy)
  with torch.no_grad():
      loss = F.cross_entropy(net.eval()(X[:100]), y[:100])
# %% proof
loss > 0.3
