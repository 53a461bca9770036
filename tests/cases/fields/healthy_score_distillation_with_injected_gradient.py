"""Score distillation runs the denoiser without a graph and feeds its residual to backward as the gradient of a render."""
# expect: none

# %% setup
denoiser = nn.Sequential(nn.Conv2d(3, 6, 3, padding=1), nn.SiLU(), nn.Conv2d(6, 3, 1))
voxels = nn.Parameter(0.1 * torch.randn(1, 3, 4, 6, 6))
# %% check
opt = torch.optim.Adam([voxels], lr=0.02)
for it in range(10):
    picture = voxels.sigmoid().mean(2)
    with torch.no_grad():
        noise = torch.randn_like(picture)
        residual = denoiser(0.8 * picture + 0.6 * noise) - noise
    opt.zero_grad()
    picture.backward(gradient=residual)
    opt.step()
