"""A supernova template network and a distance offset are fitted to photometry; only the offset moves."""
# expect: graph-detached

# %% setup
import numpy as np

class Supernova(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("phase", torch.linspace(-1, 3, 21))
        self.template = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
        self.modulus = nn.Parameter(torch.zeros(()))

    def resample(self, curve, days):
        values = np.interp(days.numpy(), self.phase.numpy(), curve.detach().numpy())  # <- cause
        return torch.from_numpy(values).float()

    def forward(self, days):
        curve = self.template(self.phase[:, None]).squeeze(1)
        return self.resample(curve, days) + self.modulus

days = 4 * torch.rand(35) - 1
magnitude = 1.5 - torch.exp(-days ** 2) + 0.02 * torch.randn(35)
sn = Supernova()
# %% fixed setup
import numpy as np

class Supernova(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("phase", torch.linspace(-1, 3, 21))
        self.template = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
        self.modulus = nn.Parameter(torch.zeros(()))

    def resample(self, curve, days):
        right = torch.searchsorted(self.phase, days).clamp(1, 20)
        return torch.lerp(curve[right - 1], curve[right], (days - self.phase[right - 1]) / 0.2)

    def forward(self, days):
        curve = self.template(self.phase[:, None]).squeeze(1)
        return self.resample(curve, days) + self.modulus

days = 4 * torch.rand(35) - 1
magnitude = 1.5 - torch.exp(-days ** 2) + 0.02 * torch.randn(35)
sn = Supernova()
# %% check
opt = torch.optim.Adam(sn.parameters(), lr=0.03)
chi2 = []
for it in range(20):
    opt.zero_grad()
    loss = (sn(days) - magnitude).square().mean()
    loss.backward()
    opt.step()
    chi2.append(loss.detach().numpy())
print(np.round(chi2[::4], 3))
# %% proof
sn.template[0].weight.grad is None
