"""The generator steps first."""
# expect: graph-reused
# raises: backward through the graph a second time
# patch: twin

# %% setup
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% check diff
  judge = nn.Linear(1, 1)
  own = torch.optim.SGD(judge.parameters(), lr=0.1)
  for _ in range(3):
      opt.zero_grad()
      fake = net(x)
      F.softplus(-judge(fake)).mean().backward()
      opt.step()
      own.zero_grad()
-     (F.softplus(judge(fake)) + F.softplus(-judge(y))).mean().backward()
+     (F.softplus(judge(fake.detach())) + F.softplus(-judge(y))).mean().backward()
      own.step()
