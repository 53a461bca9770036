"""A sum of numbers."""
# expect: graph-detached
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
  total = 0
  for row, goal in zip(x, y):
-     total += F.mse_loss(net(row), goal).item()
+     total += F.mse_loss(net(row), goal)
- print(round(total, 2))
+ print(round(total.item(), 2))
- train(torch.tensor(total / len(x), requires_grad=True))
+ train(total / len(x))
