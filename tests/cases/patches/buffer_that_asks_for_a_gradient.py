"""A buffer that asks for a gradient."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad is being used in an in-place operation
# patch: twin
# needs: indexing

# %% setup
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y, scale = torch.randn(8, 3), torch.randn(8, 1), nn.Parameter(torch.ones(1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train(loss):
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% check diff
- out = torch.zeros(8, 1, requires_grad=True)
+ out = torch.zeros(8, 1)
  for i in range(8):
      out[i] = net(x[i])
  train(F.mse_loss(out, y))
