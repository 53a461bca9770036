"""I validate at the start of each epoch to get a baseline, and now backward fails."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] > X[:, 3]).long()
net = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 2))
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(net.parameters(), lr=0.2)
# %% check
for epoch in range(15):
    with torch.no_grad():  # <- cause
        val_loss = criterion(net(X[120:]), y[120:]).item()
        train_out = net(X[:120])
    loss = criterion(train_out, y[:120])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(val_loss)
# %% fixed check
for epoch in range(15):
    with torch.no_grad():
        val_loss = criterion(net(X[120:]), y[120:]).item()
    train_out = net(X[:120])
    loss = criterion(train_out, y[:120])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(val_loss)
