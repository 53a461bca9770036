"""A loop over several optimizers steps none."""
# expect: step-order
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
  nets = [nn.Linear(3, 1) for _ in range(2)]
  first, second = (torch.optim.SGD(each.parameters(), lr=0.1) for each in nets)
  for _ in range(4):
      for model, optimizer in zip(nets, [first, second]):
          optimizer.zero_grad()
          F.mse_loss(model(x), y).backward()
+         optimizer.step()
