"""A new leaf around the data of a hidden value."""
# expect: graph-detached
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
  hidden = net[0](x).tanh()
- train(F.mse_loss(net[-1](torch.autograd.Variable(hidden.data)), y))
+ train(F.mse_loss(net[-1](hidden), y))
