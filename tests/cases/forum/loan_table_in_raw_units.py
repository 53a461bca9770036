"""A loan classifier's loss is in the hundreds and it predicts one class."""
# expect: unscaled-input

# %% setup
import numpy as np
age, salary, score = np.random.uniform(20, 70, 150), np.random.uniform(2e4, 9e4, 150), np.random.uniform(300, 850, 150)
table = np.stack([age, salary, score], axis=1)  # <- cause
X = torch.tensor(table, dtype=torch.float32)  # <- cause
y = torch.tensor(score / 550 + age / 50 > 1.95).long()
model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2))
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(60):
    optimizer.zero_grad()
    outputs = model(X)  # <- cause
    loss = F.cross_entropy(outputs, y)
    loss.backward()
    optimizer.step()
# %% fixed setup
import numpy as np
age, salary, score = np.random.uniform(20, 70, 150), np.random.uniform(2e4, 9e4, 150), np.random.uniform(300, 850, 150)
table = np.stack([age, salary, score], axis=1)
table = (table - table.mean(0)) / table.std(0)
X = torch.tensor(table, dtype=torch.float32)
y = torch.tensor(score / 550 + age / 50 > 1.95).long()
model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2))
# %% proof
(model(X).argmax(1) == y).float().mean().item() < 0.8
