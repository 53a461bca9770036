"""A head replaced after the optimizer and its scheduler."""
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
- own = torch.optim.SGD(net.parameters(), lr=0.1)
- schedule = torch.optim.lr_scheduler.StepLR(own, 10)
  net[2] = nn.Linear(4, 1)
+ own = torch.optim.SGD(net.parameters(), lr=0.1)
+ schedule = torch.optim.lr_scheduler.StepLR(own, 10)
  for _ in range(3):
      net.zero_grad()
      F.mse_loss(net(x), y).backward()
      own.step()
      schedule.step()
