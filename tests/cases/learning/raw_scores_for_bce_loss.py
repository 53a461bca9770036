"""The model has no sigmoid, and BCELoss refuses its output."""
# expect: wrong-loss-input
# raises: between 0 and 1

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
net = nn.Linear(6, 1)
criterion = nn.BCELoss()  # <- cause
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    loss = criterion(net(X).squeeze(1), y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net = nn.Linear(6, 1)
criterion = nn.BCEWithLogitsLoss()
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    loss = criterion(net(X).squeeze(1), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
