"""The loss is called with the labels first, as in Keras."""
# expect: wrong-loss-input

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
net, criterion = nn.Linear(6, 1), nn.BCEWithLogitsLoss()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    y_pred = net(X).squeeze(1)
    loss = criterion(y, y_pred)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net, criterion = nn.Linear(6, 1), nn.BCEWithLogitsLoss()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(40):
    y_pred = net(X).squeeze(1)
    loss = criterion(y_pred, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
