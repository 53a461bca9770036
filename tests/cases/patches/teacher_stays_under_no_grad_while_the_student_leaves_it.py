"""Teacher stays under no_grad while the student leaves it."""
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
  teacher = nn.Linear(3, 1)
  for _ in range(3):
      with torch.no_grad():
          target = teacher(x)
-         out = net(x)
+     out = net(x)
      train(F.mse_loss(out, target))
