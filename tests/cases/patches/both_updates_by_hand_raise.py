"""Both updates by hand raise."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad is being used in an in-place operation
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
  w, b = torch.ones(3, 1, requires_grad=True), torch.ones(1, requires_grad=True)
  for _ in range(3):
      F.mse_loss(x @ w + b, y).backward()
-     w -= 0.1 * w.grad
-     b -= 0.1 * b.grad
+     with torch.no_grad():
+         w -= 0.1 * w.grad
+         b -= 0.1 * b.grad
      w.grad.zero_()
      b.grad.zero_()
