"""A classifier is trained with momentum at a rate of 10."""
# expect: learning-rate-too-high

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=10, momentum=0.9)  # <- cause
for epoch in range(8):
    for xb, yb in loader:
        loss = F.cross_entropy(net(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% fixed check
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
for epoch in range(8):
    for xb, yb in loader:
        loss = F.cross_entropy(net(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% proof
not loss < 0.7
