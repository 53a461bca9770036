"""Losses that are stacked later."""
# expect: graph-kept-alive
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
  history = []
  for _ in range(8):
      loss = F.mse_loss(net(x), y)
      train(loss)
-     history.append(loss)
+     history.append(loss.detach())
  print(torch.stack(history).mean())
# %% proof
any(each.grad_fn is not None for each in history)
