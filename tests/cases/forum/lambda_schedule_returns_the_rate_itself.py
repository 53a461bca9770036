"""Since I added LambdaLR the loss is flat."""
# expect: learning-rate-too-low

# %% setup
X = torch.randn(100, 6)
y = (X[:, 1] > 0).long()
model = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 2))
base_lr = 1e-3
# %% check
optimizer = torch.optim.SGD(model.parameters(), lr=base_lr, momentum=0.9)  # <- cause
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: base_lr * 0.95 ** epoch)  # <- cause
first = F.cross_entropy(model(X), y).item()
for epoch in range(15):
    for xb, yb in zip(X.split(10), y.split(10)):
        optimizer.zero_grad()
        F.cross_entropy(model(xb), yb).backward()
        optimizer.step()
    scheduler.step()  # <- cause
# %% fixed check
optimizer = torch.optim.SGD(model.parameters(), lr=base_lr, momentum=0.9)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.95 ** epoch)
first = F.cross_entropy(model(X), y).item()
for epoch in range(15):
    for xb, yb in zip(X.split(10), y.split(10)):
        optimizer.zero_grad()
        F.cross_entropy(model(xb), yb).backward()
        optimizer.step()
    scheduler.step()
# %% proof
F.cross_entropy(model(X), y).item() > 0.98 * first
