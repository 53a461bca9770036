"""A second model that the optimizer lacks."""
# expect: not-in-optimizer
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
  head = nn.Linear(1, 1)
- own = torch.optim.SGD(head.parameters(), lr=0.1)
+ own = torch.optim.SGD([*head.parameters(), scale], lr=0.1)
  for _ in range(3):
      own.zero_grad()
      F.mse_loss(head(y) * scale, y).backward()
      own.step()
