"""One tower is called three times before each backward pass."""
# expect: none

# %% setup
tower, writers = nn.Sequential(nn.Linear(8, 12), nn.PReLU(), nn.Linear(12, 4, bias=False)), torch.randn(16, 8)
# %% check
opt = torch.optim.Adam(tower.parameters(), lr=0.01)
for epoch in range(12):
    a, p, n = (tower(w + 0.5 * torch.randn_like(w)) for w in (writers, writers, writers.roll(1, 0)))
    opt.zero_grad()
    F.triplet_margin_loss(a, p, n).backward()
    opt.step()
