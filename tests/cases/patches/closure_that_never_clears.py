"""A closure that never clears."""
# expect: missing-zero-grad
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
  own = torch.optim.SGD(net.parameters(), lr=0.1)
  def closure():
      loss = F.mse_loss(net(x), y)
+     net.zero_grad()
      loss.backward()
      return loss
  for _ in range(3):
      own.step(closure)
