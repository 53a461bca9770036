"""A loss in a Variable."""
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
-     loss = torch.autograd.Variable(F.mse_loss(net(x), y), requires_grad=True)
+     loss = F.mse_loss(net(x), y)
      train(loss)
