"""Scores for each pixel are flattened straight from channels-first."""
# expect: samples-mixed | wrong-dim

# %% setup
X = torch.randn(10, 2, 6, 6)
y = (X[:, 0] > 0).long() + (X[:, 1] > 0).long()
net = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(20):
    scores = net(X).view(-1, 3)  # <- cause
    loss = F.cross_entropy(scores, y.view(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(20):
    scores = net(X).permute(0, 2, 3, 1).reshape(-1, 3)
    loss = F.cross_entropy(scores, y.view(-1))
    opt.zero_grad()
    loss.backward()
    opt.step()
