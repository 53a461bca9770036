"""Negatives are refined by gradient steps on the input, then detached for contrastive divergence."""
# expect: none

# %% setup
energy = nn.Sequential(nn.Linear(2, 16), nn.SiLU(), nn.Linear(16, 1, bias=False))
opt = torch.optim.Adam(energy.parameters(), lr=0.01)

def dream(x):
    for _ in range(5):
        x = x.detach().requires_grad_()
        (g,) = torch.autograd.grad(energy(x).sum(), x)
        x = x - 0.1 * g + 0.05 * torch.randn_like(x)
    return x.detach()

chain = torch.randn(24, 2)
# %% check
for step in range(10):
    chain = dream(chain)
    real, fake = energy(1 + 0.3 * torch.randn(24, 2)), energy(chain)
    opt.zero_grad()
    (real - fake + 0.1 * (real ** 2 + fake ** 2)).mean().backward()
    opt.step()
