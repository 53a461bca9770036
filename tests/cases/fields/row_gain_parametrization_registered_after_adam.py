"""Learnable per-row gains are attached to a layer by a parametrization; after training each gain is still one."""
# expect: not-in-optimizer

# %% setup
from torch.nn.utils import parametrize

class RowGain(nn.Module):
    def __init__(self, rows):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(rows, 1))

    def forward(self, weight):
        return self.gain * weight

net = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 1))
spectra, sugar = torch.randn(40, 5), torch.randn(40, 1)
# %% check
gains = RowGain(8)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
parametrize.register_parametrization(net[0], "weight", gains)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 12)
for _ in range(12):
    net.zero_grad()
    F.huber_loss(net(spectra), sugar).backward()
    opt.step()
    schedule.step()
print(gains.gain.detach().flatten())
# %% fixed check
gains = RowGain(8)
parametrize.register_parametrization(net[0], "weight", gains)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 12)
for _ in range(12):
    net.zero_grad()
    F.huber_loss(net(spectra), sugar).backward()
    opt.step()
    schedule.step()
print(gains.gain.detach().flatten())
# %% proof
bool((gains.gain == 1).all())
