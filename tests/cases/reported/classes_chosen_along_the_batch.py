"""`argmax` runs over the samples, and a metric outside torch refuses the result."""
# expect: wrong-metric
# raises: predictions for

# %% setup
points, kinds = torch.randn(90, 5), torch.arange(90) % 3
points[:, :3] += 3 * F.one_hot(kinds)
net = nn.Linear(5, 3)

def accuracy(guesses, labels):
    if len(guesses) != len(labels):
        raise ValueError(f"{len(guesses)} predictions for {len(labels)} labels")
    return (guesses == labels).mean()
# %% check diff
  opt = torch.optim.SGD(net.parameters(), lr=0.1)
  for step in range(30):
      opt.zero_grad()
      F.cross_entropy(net(points[:60]), kinds[:60]).backward()
      opt.step()
  with torch.no_grad():
-     guesses = net(points[60:]).argmax(0)  # <- cause
+     guesses = net(points[60:]).argmax(1)
  print(accuracy(guesses.numpy(), kinds[60:].numpy()))
