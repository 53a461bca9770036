"""A class is masked out, and some labels are of that class."""
# expect: non-finite-loss | nan-gradient

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
forbidden = torch.tensor([False, False, False, True])
# %% fixed setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
forbidden = torch.tensor([False, False, False, True])
y = y % 3
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(10):
    scores = net(X).masked_fill(forbidden, float("-inf"))  # <- cause
    loss = F.cross_entropy(scores, y)  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
