"""inference_mode for a target."""
# expect: grad-mode-off
# raises: Inference tensors cannot be saved for backward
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
- with torch.inference_mode():
+ with torch.no_grad():
      target = teacher(x)
  train(F.mse_loss(net(x), target))
