"""The weights start huge. Early stopping loads the best of them at the end, which makes them no pretrained ones."""
# expect: init-too-large

# %% setup
points, kinds = torch.randn(200, 10), torch.arange(200) % 4
points[:, :4] += 3 * F.one_hot(kinds)
# %% check diff
  net = nn.Sequential(nn.Linear(10, 64), nn.ReLU(), nn.Linear(64, 4))
- for layer in net[::2]:
-     nn.init.normal_(layer.weight, std=10)  # <- cause
  opt = torch.optim.Adam(net.parameters(), lr=0.01)
  for step in range(40):
      opt.zero_grad()
      loss = F.cross_entropy(net(points), kinds)
      loss.backward()
      opt.step()
  best = {name: value.clone() for name, value in net.state_dict().items()}
  net.load_state_dict(best)
# %% proof
loss.item() > 1.39
