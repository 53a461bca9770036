"""Two states of a cell."""
# expect: state-carried-over
# raises: backward through the graph a second time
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
  cell, h, c = nn.LSTMCell(3, 1), torch.zeros(8, 1), torch.zeros(8, 1)
  own = torch.optim.SGD(cell.parameters(), lr=0.1)
  for _ in range(3):
      h, c = cell(x, (h, c))
      own.zero_grad()
      F.mse_loss(h, y).backward()
+     c = c.detach()
+     h = h.detach()
      own.step()
