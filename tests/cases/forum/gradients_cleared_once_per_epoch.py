"""The training loss wobbles although the problem is easy."""
# expect: missing-zero-grad

# %% setup
from torch.utils.data import DataLoader, TensorDataset
X = torch.randn(160, 5)
y = X @ torch.randn(5, 1)
loader = DataLoader(TensorDataset(X, y), batch_size=16)
model = nn.Linear(5, 1)
def train_one_epoch(model, optimizer):
    optimizer.zero_grad()
    for xb, yb in loader:
        loss = F.mse_loss(model(xb), yb)
        loss.backward()
        optimizer.step()
# %% check
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
for epoch in range(4):
    train_one_epoch(model, optimizer)
# %% fixed setup
from torch.utils.data import DataLoader, TensorDataset
X = torch.randn(160, 5)
y = X @ torch.randn(5, 1)
loader = DataLoader(TensorDataset(X, y), batch_size=16)
model = nn.Linear(5, 1)
def train_one_epoch(model, optimizer):
    for xb, yb in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(xb), yb)
        loss.backward()
        optimizer.step()
# %% proof
F.mse_loss(model(X), y).item() > 0.02
