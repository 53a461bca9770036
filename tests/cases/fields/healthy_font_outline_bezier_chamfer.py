"""Control points of a Bezier curve are fitted to ink by nearest-point distances."""
# expect: none

# %% setup
s = torch.linspace(0, 1, 20)[:, None]
basis = torch.cat([(1 - s) ** 3, 3 * s * (1 - s) ** 2, 3 * s ** 2 * (1 - s), s ** 3], 1)
ink, control = torch.cat([s, (3 * s).sin()], 1), nn.Parameter(torch.rand(4, 2))
# %% check
opt, frames = torch.optim.Adam([control], lr=0.05), []
for it in range(30):
    gaps = ((basis @ control)[:, None] - ink).square().sum(2)
    opt.zero_grad()
    (gaps.min(0).values.mean() + gaps.min(1).values.mean()).backward()
    opt.step()
    frames.append(control.detach().clone())
