"""Update by hand stays under no_grad."""
# expect: grad-mode-off
# raises: does not require grad and does not have a grad_fn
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
  w = torch.ones(3, 1, requires_grad=True)
  for _ in range(3):
+     loss = F.mse_loss(x @ w, y)
+     loss.backward()
      with torch.no_grad():
-         loss = F.mse_loss(x @ w, y)
-         loss.backward()
          w -= 0.1 * w.grad
          w.grad = None
