"""The flattened size is wrong, and the rows absorb the difference."""
# expect: shape-mismatch
# raises: batch_size

# %% setup
y = torch.arange(96) % 3
X = torch.randn(3, 2, 8, 8)[y] + 0.5 * torch.randn(96, 2, 8, 8)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3)
        self.fc = nn.Linear(36, 3)  # <- cause
    def forward(self, x):
        x = self.conv(x).relu()
        x = x.view(-1, self.fc.in_features)  # <- cause
        return self.fc(x)
# %% fixed setup
y = torch.arange(96) % 3
X = torch.randn(3, 2, 8, 8)[y] + 0.5 * torch.randn(96, 2, 8, 8)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3)
        self.fc = nn.Linear(144, 3)
    def forward(self, x):
        x = self.conv(x).relu()
        x = x.view(-1, self.fc.in_features)
        return self.fc(x)
# %% check
F.cross_entropy(Net()(X), y).backward()
