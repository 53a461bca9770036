"""Labels of 0 and 1 are integers, and BCELoss wants floats."""
# expect: dtype-mismatch
# raises: Found dtype

# %% setup
X = torch.randn(64, 6)
from torch.utils.data import DataLoader, TensorDataset
# %% check
y = (X[:, :1] > 0).long()  # <- cause
net = nn.Sequential(nn.Linear(6, 1), nn.Sigmoid())
for xb, yb in DataLoader(TensorDataset(X, y), batch_size=16):
    nn.BCELoss()(net(xb), yb).backward()
    break
# %% fixed check
y = (X[:, :1] > 0).float()
net = nn.Sequential(nn.Linear(6, 1), nn.Sigmoid())
for xb, yb in DataLoader(TensorDataset(X, y), batch_size=16):
    nn.BCELoss()(net(xb), yb).backward()
    break
