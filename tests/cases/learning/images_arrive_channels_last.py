"""Images from an array have their colours last."""
# expect: shape-mismatch
# raises: channels

# %% setup
images = torch.rand(20, 8, 8, 3)
labels = torch.arange(20) % 2
# %% check
X = images.float() / 2  # <- cause
net = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 2))  # <- cause
F.cross_entropy(net(X), labels).backward()  # <- cause
# %% fixed check
X = images.permute(0, 3, 1, 2) / 2
net = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 2))
F.cross_entropy(net(X), labels).backward()
