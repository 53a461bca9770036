"""Cross-entropy is written by hand, without its minus."""
# expect: loss-rises
# needs: indexing

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(5):
    for xb, yb in loader:
        log_probs = net(xb).log_softmax(1)
        loss = log_probs[torch.arange(len(yb)), yb].mean()  # <- cause
        opt.zero_grad()
        loss.backward()
        opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(5):
    for xb, yb in loader:
        log_probs = net(xb).log_softmax(1)
        loss = -log_probs[torch.arange(len(yb)), yb].mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
