"""A value that is also plotted."""
# expect: graph-detached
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
- out = net(x).detach()
+ out = net(x)
- shown = out.numpy()
+ shown = out.detach().numpy()
  train(F.mse_loss(out, y))
