"""A segmentation net returns probabilities for each pixel."""
# expect: activation-before-loss

# %% setup
X = torch.randn(12, 2, 6, 6)
y = (X[:, 0] > 0).long() + (X[:, 1] > 0).long()
# %% check
conv = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 1))
opt = torch.optim.Adam(conv.parameters(), lr=0.02)
for epoch in range(25):
    out = conv(X)
    out = F.softmax(out, dim=1)  # <- cause
    loss = F.cross_entropy(out, y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
conv = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 1))
opt = torch.optim.Adam(conv.parameters(), lr=0.02)
for epoch in range(25):
    out = conv(X)
    loss = F.cross_entropy(out, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
