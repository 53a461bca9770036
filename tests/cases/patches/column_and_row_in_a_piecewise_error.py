"""An error that is a square near 0 and a line beyond is given a column and a flat tensor."""
# expect: loss-broadcast

# %% setup
net, x = nn.Linear(3, 1), torch.randn(8, 3)
y = x.sum(1)
# %% check diff
- error = net(x) - y
+ error = net(x).squeeze(1) - y
  torch.where(error.abs() < 1, error.square() / 2, error.abs() - 0.5).mean().backward()
