"""A slit's width is fitted to a sin(x)/x pattern that includes x = 0, guarded before and after the division."""
# expect: none

# %% setup
angles = torch.arange(-10, 11) / 10

def intensity(width):
    phase = width * angles
    centre = phase == 0
    safe = torch.where(centre, torch.ones_like(phase), phase)
    return torch.where(centre, 1.0, safe.sin() / safe) ** 2

seen = intensity(torch.tensor(4.0)) + 0.01 * torch.randn(21)
# %% check
width = nn.Parameter(torch.tensor(3.0))
opt = torch.optim.Rprop([width], lr=0.05)
for _ in range(10):
    opt.zero_grad()
    F.mse_loss(intensity(width), seen).backward()
    opt.step()
print(f"{width.item():.3f}")
