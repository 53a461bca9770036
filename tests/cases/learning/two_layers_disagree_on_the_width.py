"""One width was changed, and the next layer was not."""
# expect: shape-mismatch
# raises: cannot be multiplied

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
# %% check
net = nn.Sequential(
    nn.Linear(8, 32),  # <- cause
    nn.ReLU(),
    nn.Linear(24, 4),  # <- cause
)
F.cross_entropy(net(X), y).backward()
# %% fixed check
net = nn.Sequential(
    nn.Linear(8, 32),
    nn.ReLU(),
    nn.Linear(32, 4),
)
F.cross_entropy(net(X), y).backward()
