"""A loss that is wrapped anew."""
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
  for _ in range(3):
      loss = F.mse_loss(net(x), y)
-     loss = torch.tensor(loss.item(), requires_grad=True)
      train(loss)
