"""The loss falls and then jitters without ever converging."""
# expect: reset-every-step

# %% setup
X = torch.randn(64, 4)
y = X @ torch.tensor([[1.0], [-0.7], [0.33], [0.52]])
model = nn.Linear(4, 1)
def train_step(x, y):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)  # <- cause
    optimizer.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
    return loss.item()
# %% check
losses = [train_step(X, y) for _ in range(120)]
# %% fixed setup
X = torch.randn(64, 4)
y = X @ torch.tensor([[1.0], [-0.7], [0.33], [0.52]])
model = nn.Linear(4, 1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
def train_step(x, y):
    optimizer.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
    return loss.item()
# %% proof
max(losses[-4:]) > 1e-3
