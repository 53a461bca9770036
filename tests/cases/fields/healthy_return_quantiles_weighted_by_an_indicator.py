"""Quantile regression of returns uses a comparison, an argmax and a detached target, none on the gradient's path."""
# expect: none

# %% setup
from collections import namedtuple

Batch = namedtuple("Batch", "state action reward following")
replay = [Batch(torch.randn(16, 4), torch.randint(2, (16,)), torch.rand(16, 1), torch.randn(16, 4)) for _ in range(8)]
net = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Linear(12, 10), nn.Unflatten(1, (2, 5)))
levels, rows = (torch.arange(5) + 0.5) / 5, torch.arange(16)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.005)
for batch in replay:
    ahead = net(batch.following).detach()
    target = batch.reward + 0.9 * ahead[rows, ahead.mean(2).argmax(1)]
    gap = target[:, :, None] - net(batch.state)[rows, batch.action][:, None]
    loss = ((levels - (gap < 0).float()).abs() * F.huber_loss(gap, torch.zeros_like(gap), reduction="none")).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
