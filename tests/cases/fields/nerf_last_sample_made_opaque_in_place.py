"""A tiny NeRF forces the last sample of each ray to be opaque; backward fails in the volume renderer."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
field = nn.Sequential(nn.Linear(3, 16), nn.SiLU(), nn.Linear(16, 4))

def render(origins, directions):
    depths = torch.linspace(0.5, 2, 8)
    points = directions[:, None] * depths[:, None]
    points += origins[:, None]
    raw = field(points)
    passing = torch.exp(-0.2 * F.softplus(raw[..., 3]))
    passing[:, -1] = 0  # <- cause
    reach = torch.cumprod(F.pad(passing[:, :-1], (1, 0), value=1.0), 1)
    return ((reach * (1 - passing))[..., None] * raw[..., :3].sigmoid()).sum(1)

origins, directions, pixels = torch.zeros(24, 3), F.normalize(torch.randn(24, 3), dim=1), torch.rand(24, 3)
# %% fixed setup
field = nn.Sequential(nn.Linear(3, 16), nn.SiLU(), nn.Linear(16, 4))

def render(origins, directions):
    depths = torch.linspace(0.5, 2, 8)
    points = directions[:, None] * depths[:, None]
    points += origins[:, None]
    raw = field(points)
    passing = torch.exp(-0.2 * F.softplus(raw[..., 3]))
    passing = F.pad(passing[:, :-1], (0, 1))
    reach = torch.cumprod(F.pad(passing[:, :-1], (1, 0), value=1.0), 1)
    return ((reach * (1 - passing))[..., None] * raw[..., :3].sigmoid()).sum(1)

origins, directions, pixels = torch.zeros(24, 3), F.normalize(torch.randn(24, 3), dim=1), torch.rand(24, 3)
# %% check
opt = torch.optim.Adam(field.parameters(), lr=0.01)
for it in range(6):
    mse = F.mse_loss(render(origins, directions), pixels)
    opt.zero_grad()
    mse.backward()
    opt.step()
    print("psnr", -10 * mse.detach().log10().item())
