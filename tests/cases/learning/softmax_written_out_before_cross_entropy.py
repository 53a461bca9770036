"""The softmax is written as a formula, and cross-entropy applies another."""
# expect: activation-before-loss

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    scores = net(X)
    scores = scores.exp() / scores.exp().sum(dim=1, keepdim=True)  # <- cause
    loss = F.cross_entropy(scores, y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(30):
    scores = net(X)
    loss = F.cross_entropy(scores, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
