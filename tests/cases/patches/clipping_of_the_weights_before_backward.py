"""Clipping of the weights before backward."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation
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
  for _ in range(3):
      opt.zero_grad()
      loss = F.mse_loss(net(x), y)
-     with torch.no_grad():
-         net[2].weight.clamp_(-0.5, 0.5)
      loss.backward()
+     with torch.no_grad():
+         net[2].weight.clamp_(-0.5, 0.5)
      opt.step()
