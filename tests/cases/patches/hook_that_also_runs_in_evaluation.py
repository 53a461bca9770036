"""A hook that also runs in evaluation."""
# expect: hook-without-grad
# raises: cannot register a hook on a tensor that doesn't require gradient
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
  def forward(x):
      hidden = net[0](x)
-     hidden.register_hook(print)
+     if hidden.requires_grad:
+         hidden.register_hook(print)
      return net[2](hidden)
  train(F.mse_loss(forward(x), y))
  with torch.no_grad():
      forward(x)
