"""A new linear probe and optimizer for each layer of a frozen network in eval mode."""
# expect: none
# verdict: not-learning

# %% setup
blocks = nn.ModuleList(nn.Sequential(nn.Linear(12, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Dropout(0.2)) for _ in range(3))
blocks.eval().requires_grad_(False)
X = torch.randn(100, 12)
y = (X[:, 0] > 0).long()
# %% check
h = X
for depth, block in enumerate(blocks):
    h = block(h)
    probe = nn.Linear(12, 2)
    opt = torch.optim.Adam(probe.parameters(), lr=0.05)
    for step in range(30):
        opt.zero_grad()
        loss = F.cross_entropy(probe(h), y)
        loss.backward()
        opt.step()
    print(depth, round(loss.item(), 3))
