"""I rebuilt the model with more units, and since then the loss is flat."""
# expect: not-in-optimizer

# %% setup
X = torch.randn(80, 4)
y = (X[:, 0] * X[:, 1] > 0).long()
def build(width):
    return nn.Sequential(nn.Linear(4, width), nn.ReLU(), nn.Linear(width, 2))
model = build(4)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
# %% setup
model = build(32)
# %% check
for epoch in range(50):
    model.zero_grad()
    loss = F.cross_entropy(model(X), y)
    loss.backward()
    optimizer.step()
# %% fixed setup
X = torch.randn(80, 4)
y = (X[:, 0] * X[:, 1] > 0).long()
def build(width):
    return nn.Sequential(nn.Linear(4, width), nn.ReLU(), nn.Linear(width, 2))
model = build(4)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
# %% fixed setup
model = build(32)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
# %% proof
loss.item() > 0.6
