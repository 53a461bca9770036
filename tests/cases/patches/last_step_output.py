"""The last step's output."""
# expect: state-carried-over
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
  last = torch.zeros(8, 1)
  for _ in range(3):
      out = net(x)
      train(F.mse_loss(out, y) + F.mse_loss(out, last))
-     last = out
+     last = out.detach()
