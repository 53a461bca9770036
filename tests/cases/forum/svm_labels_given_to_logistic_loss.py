"""The data set came with labels -1 and 1; the loss runs below zero."""
# expect: wrong-loss-input

# %% setup
X = torch.randn(100, 5)
y = torch.sign(X[:, 0] - X[:, 2])  # <- cause
model = nn.Sequential(nn.Linear(5, 10), nn.ReLU(), nn.Linear(10, 1))
loss_fn = nn.BCEWithLogitsLoss()
# %% check
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(40):
    loss = loss_fn(model(X).squeeze(1), y)  # <- cause
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
# %% fixed setup
X = torch.randn(100, 5)
y = (X[:, 0] - X[:, 2] > 0).float()
model = nn.Sequential(nn.Linear(5, 10), nn.ReLU(), nn.Linear(10, 1))
loss_fn = nn.BCEWithLogitsLoss()
# %% proof
loss.item() < 0
