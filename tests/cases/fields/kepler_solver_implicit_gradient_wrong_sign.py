"""Kepler's equation is solved by Newton's method with a hand-derived gradient; the fitted eccentricity moves away from the truth."""
# expect: wrong-custom-backward
# magic: --numeric

# %% setup
class EccentricAnomaly(torch.autograd.Function):
    @staticmethod
    def forward(ctx, mean, ecc):
        e = mean.clone()
        for _ in range(12):
            e -= (e - ecc * e.sin() - mean) / (1 - ecc * e.cos())
        ctx.save_for_backward(e, ecc)
        return e

    @staticmethod
    def backward(ctx, g):  # <- cause
        e, ecc = ctx.saved_tensors
        d_mean = g / (1 - ecc * e.cos())
        return d_mean, -(d_mean * e.sin()).sum()  # <- cause

phase = torch.linspace(0.1, 6, 15, dtype=torch.double)
observed = EccentricAnomaly.apply(phase, torch.tensor(0.45, dtype=torch.double)).cos()
# %% fixed setup
class EccentricAnomaly(torch.autograd.Function):
    @staticmethod
    def forward(ctx, mean, ecc):
        e = mean.clone()
        for _ in range(12):
            e -= (e - ecc * e.sin() - mean) / (1 - ecc * e.cos())
        ctx.save_for_backward(e, ecc)
        return e

    @staticmethod
    def backward(ctx, g):
        e, ecc = ctx.saved_tensors
        d_mean = g / (1 - ecc * e.cos())
        return d_mean, (d_mean * e.sin()).sum()

phase = torch.linspace(0.1, 6, 15, dtype=torch.double)
observed = EccentricAnomaly.apply(phase, torch.tensor(0.45, dtype=torch.double)).cos()
# %% check
ecc = torch.tensor(0.3, dtype=torch.double, requires_grad=True)
opt = torch.optim.Adam([ecc], lr=0.01)
for it in range(8):
    opt.zero_grad()
    anomaly = EccentricAnomaly.apply(phase, ecc)  # <- cause
    F.mse_loss(anomaly.cos(), observed).backward()
    opt.step()
print(ecc.item())
# %% proof
ecc.item() < 0.3
