"""Both logarithms of a cross-entropy."""
# expect: nan-gradient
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
  p = (net(x) + 200 * torch.eye(8, 1)).sigmoid()
- train(-((y > 0) * p.log() + (y <= 0) * (1 - p).log()).mean())
+ train(-((y > 0) * p.clamp(min=1e-8).log() + (y <= 0) * (1 - p).clamp(min=1e-8).log()).mean())
