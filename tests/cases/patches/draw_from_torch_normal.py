"""A draw from torch.normal."""
# expect: non-differentiable-op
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
- code = torch.normal(net[0](x), 0.1)
+ mean = net[0](x)
+ code = mean + 0.1 * torch.randn_like(mean)
  train(F.mse_loss(net[2](code), y))
