"""A softmax that also serves single samples."""
# expect: wrong-dim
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
  policy = nn.Linear(3, 2)
  def odds(states):
-     return F.softmax(policy(states), dim=0)
+     return F.softmax(policy(states), dim=-1)
  odds(x[0])
  F.nll_loss(odds(x).log(), torch.arange(8) % 2).backward()
