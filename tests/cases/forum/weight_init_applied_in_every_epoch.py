"""Every epoch starts from chance again."""
# expect: reset-every-step

# %% setup
def init_weights(m):
    if isinstance(m, nn.Linear):
        nn.init.xavier_uniform_(m.weight)  # <- cause
        nn.init.zeros_(m.bias)  # <- cause
X = torch.randn(96, 6)
y = X[:, :3].argmax(1)
model = nn.Sequential(nn.Linear(6, 20), nn.ReLU(), nn.Linear(20, 3))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
# %% check
for epoch in range(25):
    model.apply(init_weights)  # <- cause
    for xb, yb in zip(X.split(32), y.split(32)):
        optimizer.zero_grad()
        F.cross_entropy(model(xb), yb).backward()
        optimizer.step()
# %% fixed check
model.apply(init_weights)
for epoch in range(25):
    for xb, yb in zip(X.split(32), y.split(32)):
        optimizer.zero_grad()
        F.cross_entropy(model(xb), yb).backward()
        optimizer.step()
# %% proof
F.cross_entropy(model(X), y).item() > 0.7
