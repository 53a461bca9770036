"""A vector of losses that is also logged."""
# expect: non-scalar-backward
# raises: grad can be implicitly created only for scalar outputs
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
- loss = F.mse_loss(net(x), y, reduction="none")
+ loss = F.mse_loss(net(x), y, reduction="none").mean()
  loss.backward()
  print(loss.item())
