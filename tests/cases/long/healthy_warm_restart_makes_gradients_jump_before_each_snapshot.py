"""Cosine restarts kick a converged model out of its minimum, and a frozen snapshot is kept before each kick."""
# expect: none

# %% setup
import copy

plots = torch.randn(300, 4)
harvest = torch.tanh(plots @ torch.randn(4, 1) / 2)
net = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.03)
schedule = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(opt, 700)
snapshots = []
for epoch in range(210):
    for rows in torch.randperm(300).split(32):
        loss = F.mse_loss(net(plots[rows]), harvest[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        schedule.step()
    if epoch % 70 == 69:
        snapshots.append(copy.deepcopy(net).requires_grad_(False))
        blend = torch.stack([member(plots) for member in snapshots]).mean(0)
        print(f"{len(snapshots)} snapshots: {F.mse_loss(blend, harvest).item():.2e}")
