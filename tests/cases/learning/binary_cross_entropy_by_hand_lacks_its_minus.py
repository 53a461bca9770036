"""The formula was copied without the sign before the sum."""
# expect: loss-rises

# %% setup
X = torch.randn(160, 6)
y = (X[:, 0] - X[:, 1] > 0).float()
# %% check
net = nn.Linear(6, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(30):
    p = net(X).sigmoid().squeeze(1)
    loss = torch.mean(y * torch.log(p + 1e-8) + (1 - y) * torch.log(1 - p + 1e-8))  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
net = nn.Linear(6, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(30):
    p = net(X).sigmoid().squeeze(1)
    loss = -torch.mean(y * torch.log(p + 1e-8) + (1 - y) * torch.log(1 - p + 1e-8))
    opt.zero_grad()
    loss.backward()
    opt.step()
