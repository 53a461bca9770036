"""Attention pooling was ported from a time-first model."""
# expect: wrong-dim

# %% setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.score, self.out = nn.Linear(3, 12), nn.Linear(12, 1, bias=False), nn.Linear(12, 2)
    def forward(self, x):
        h = self.enc(x).tanh()
        weights = self.score(h).softmax(dim=0)  # <- cause
        return self.out((weights * h).sum(dim=1))
# %% fixed setup
X = torch.randn(96, 7, 3)
y = (X[:, :, 0].sum(1) > 0).long()
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.score, self.out = nn.Linear(3, 12), nn.Linear(12, 1, bias=False), nn.Linear(12, 2)
    def forward(self, x):
        h = self.enc(x).tanh()
        weights = self.score(h).softmax(dim=1)
        return self.out((weights * h).sum(dim=1))
# %% check
net = Pool()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(6):
    for xb, yb in loader:
        loss = F.cross_entropy(net(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
