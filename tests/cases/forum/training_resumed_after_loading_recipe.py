"""I load the checkpoint as the tutorial says and train on; batch norm never adapts to the new data."""
# expect: wrong-train-mode
# severity: note

# %% setup
def make():
    return nn.Sequential(nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.3), nn.Linear(16, 2))
checkpoint = make().state_dict()
X = torch.randn(96, 6) + 1
y = (X[:, 0] > 1).long()
# %% setup
model = make()
model.load_state_dict(checkpoint)
model.eval()  # <- cause
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
# %% check
for epoch in range(8):
    for xb, yb in zip(X.split(32), y.split(32)):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(xb), yb)  # <- cause
        loss.backward()
        optimizer.step()
# %% fixed setup
def make():
    return nn.Sequential(nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.3), nn.Linear(16, 2))
checkpoint = make().state_dict()
X = torch.randn(96, 6) + 1
y = (X[:, 0] > 1).long()
# %% fixed setup
model = make()
model.load_state_dict(checkpoint)
model.train()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
# %% proof
bool((model[1].running_mean == 0).all())
