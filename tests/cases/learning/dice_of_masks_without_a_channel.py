"""The masks have no channel axis, and the predictions have one."""
# expect: loss-broadcast

# %% setup
X = torch.randn(6, 1, 8, 8)
masks = (X[:, 0] > 0).float()
net = nn.Conv2d(1, 1, 3, padding=1)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(15):
    p = net(X).sigmoid()  # <- cause
    loss = 1 - 2 * (p * masks).sum() / (p.sum() + masks.sum())  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(15):
    p = net(X).sigmoid()
    p = p.squeeze(1)
    loss = 1 - 2 * (p * masks).sum() / (p.sum() + masks.sum())
    opt.zero_grad()
    loss.backward()
    opt.step()
