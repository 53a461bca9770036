"""torch.Tensor makes floats of the class numbers."""
# expect: dtype-mismatch
# raises: Long

# %% setup
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
X, classes = torch.randn(12, 8), [0, 1, 2, 3] * 3
# %% check
y = torch.Tensor(classes)  # <- cause
F.cross_entropy(net(X), y).backward()
# %% fixed check
y = torch.tensor(classes)
F.cross_entropy(net(X), y).backward()
