"""A write through data."""
# expect: saved-tensor-modified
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
  hidden = net[0](x).sigmoid()
- hidden.data.mul_(2)
+ hidden = hidden.mul(2)
  train(F.mse_loss(net[2](hidden), y))
