"""Tidal amplitudes are fitted through a closure, and they ring around the answer instead of settling."""
# expect: missing-zero-grad

# %% setup
t = torch.linspace(0, 12, 60)
basis = torch.stack([t.sin(), t.cos(), (2 * t).sin()], 1)
level, amplitude = basis @ torch.tensor([1.0, 0.4, 0.2]), torch.zeros(3, requires_grad=True)
opt = torch.optim.SGD([amplitude], lr=0.3)

def closure():
    loss = F.mse_loss(basis @ amplitude, level)
    loss.backward()
    return loss
# %% fixed setup
t = torch.linspace(0, 12, 60)
basis = torch.stack([t.sin(), t.cos(), (2 * t).sin()], 1)
level, amplitude = basis @ torch.tensor([1.0, 0.4, 0.2]), torch.zeros(3, requires_grad=True)
opt = torch.optim.SGD([amplitude], lr=0.3)

def closure():
    opt.zero_grad()
    loss = F.mse_loss(basis @ amplitude, level)
    loss.backward()
    return loss
# %% check
curve = [opt.step(closure).item() for _ in range(24)]
# %% proof
max(curve[-6:]) > 0.05
