"""Magnitude pruning starts after a dense phase, reaches 90 percent, and is made permanent for export."""
# expect: none

# %% setup
from torch.nn.utils import prune

markers = torch.randn(420, 16)
trait = markers[:, :1] - markers[:, 1:2].abs() + 0.1 * torch.randn(420, 1)
net = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=4e-3)
for epoch in range(150):
    if epoch in range(92, 124, 4):
        prune.l1_unstructured(net[0], "weight", amount=0.25)
    for rows in torch.randperm(420).split(32):
        loss = F.mse_loss(net(markers[rows]), trait[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
prune.remove(net[0], "weight")
print(f"loss {loss.item():.3f}, zeros {(net[0].weight == 0).float().mean().item():.2f}")
