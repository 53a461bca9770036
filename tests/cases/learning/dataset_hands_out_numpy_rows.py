"""A Dataset returns rows of a float64 array."""
# expect: dtype-mismatch
# raises: dtype

# %% setup
import numpy as np
from torch.utils.data import DataLoader, Dataset
class Rows(Dataset):
    def __init__(self):
        self.table = np.random.randn(32, 8)
    def __len__(self):
        return 32
    def __getitem__(self, i):
        return torch.from_numpy(self.table[i]), i % 4  # <- cause
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% fixed setup
import numpy as np
from torch.utils.data import DataLoader, Dataset
class Rows(Dataset):
    def __init__(self):
        self.table = np.random.randn(32, 8)
    def __len__(self):
        return 32
    def __getitem__(self, i):
        return torch.from_numpy(self.table[i]).float(), i % 4
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
xb, yb = next(iter(DataLoader(Rows(), batch_size=8)))
F.cross_entropy(net(xb), yb).backward()
