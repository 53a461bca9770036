"""My classifier's loss jumps into the hundreds and ends at chance."""
# expect: learning-rate-too-high

# %% setup
config = {"hidden": 32, "epochs": 30}
config["lr"] = 3.0  # <- cause
X = torch.randn(128, 10)
y = X[:, :4].argmax(1)
model = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4))
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=config["lr"])  # <- cause
losses = []
for epoch in range(config["epochs"]):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(X), y)
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
# %% fixed setup
config = {"hidden": 32, "epochs": 30}
config["lr"] = 3e-3
X = torch.randn(128, 10)
y = X[:, :4].argmax(1)
model = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4))
# %% proof
max(losses) > 10 * losses[0]
