"""The test function has no_grad and no eval."""
# expect: wrong-train-mode

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.6), nn.Linear(32, 4))
def test(model):
    correct = 0
    with torch.no_grad():  # <- cause
        for xb, yb in loader:
            _, predicted = torch.max(model(xb).data, 1)  # <- cause
            correct += (predicted == yb).sum().item()
    return correct / len(X)
# %% fixed setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(X, y), batch_size=32, shuffle=True)
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.6), nn.Linear(32, 4))
def test(model):
    model.eval()
    correct = 0
    with torch.no_grad():
        for xb, yb in loader:
            _, predicted = torch.max(model(xb).data, 1)
            correct += (predicted == yb).sum().item()
    return correct / len(X)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(60):
    for xb, yb in loader:
        loss = F.cross_entropy(net(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
print(test(net))  # <- cause
