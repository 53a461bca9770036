"""The labels were cut from a table, with their axis."""
# expect: shape-mismatch
# raises: multi-target

# %% setup
table = torch.cat([torch.randn(40, 8), (torch.arange(40) % 4)[:, None]], dim=1)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
labels = table[:, 8:].long()  # <- cause
F.cross_entropy(net(table[:, :8]), labels).backward()
# %% fixed check
labels = table[:, 8].long()
F.cross_entropy(net(table[:, :8]), labels).backward()
