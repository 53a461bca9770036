"""Updates from a gradient and from a stored one."""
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
  shift = torch.zeros(1, requires_grad=True)
  (scale * y + shift).square().mean().backward()
  net.grads = [shift.grad]
- scale -= 0.1 * scale.grad
- shift -= 0.1 * net.grads[0]
+ with torch.no_grad():
+     scale -= 0.1 * scale.grad
+     shift -= 0.1 * net.grads[0]
