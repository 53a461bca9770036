"""My first MLP on digit images."""
# expect: shape-mismatch
# raises: shapes cannot be multiplied

# %% setup
from torch.utils.data import DataLoader, TensorDataset
digits = torch.arange(64) % 10
pictures = torch.rand(10, 1, 8, 8)[digits] + 0.1 * torch.randn(64, 1, 8, 8)  # <- cause
loader = DataLoader(TensorDataset(pictures, digits), batch_size=16, shuffle=True)
model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))  # <- cause
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %% check
for epoch in range(5):
    for images, labels in loader:  # <- cause
        logits = model(images)  # <- cause
        loss = F.cross_entropy(logits, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
# %% fixed check
for epoch in range(5):
    for images, labels in loader:
        logits = model(images.flatten(1))
        loss = F.cross_entropy(logits, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
