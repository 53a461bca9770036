"""A list of losses."""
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
  losses = [F.mse_loss(net(row), goal) for row, goal in zip(x, y)]
- train(torch.tensor(losses).mean())
+ train(torch.stack(losses).mean())
