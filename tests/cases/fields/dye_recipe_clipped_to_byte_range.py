"""Dye concentrations are tuned to match a colour; they never leave their starting values."""
# expect: zero-gradient

# %% setup
absorb = torch.rand(4, 3) + 0.5
amount = torch.full((4,), 0.1, requires_grad=True)
wanted = torch.tensor([0.3, 0.5, 0.4])

def swatch(amount):
    rgb = 255 * torch.exp(-amount @ absorb)
    return rgb.clamp(0, 1)  # <- cause
# %% fixed setup
absorb = torch.rand(4, 3) + 0.5
amount = torch.full((4,), 0.1, requires_grad=True)
wanted = torch.tensor([0.3, 0.5, 0.4])

def swatch(amount):
    rgb = 255 * torch.exp(-amount @ absorb)
    return (rgb / 255).clamp(0, 1)
# %% check
opt = torch.optim.Adam([amount], lr=0.01)
for it in range(10):
    opt.zero_grad()
    F.mse_loss(swatch(amount), wanted).backward()
    opt.step()
# %% proof
not amount.grad.any()
