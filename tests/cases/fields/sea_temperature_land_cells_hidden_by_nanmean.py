"""Land cells are NaN in the sea-surface targets and nanmean skips them; the first loss is fine and the weights turn NaN."""
# expect: nan-gradient

# %% setup
def ocean_mse(pred, target):
    gap = pred - target  # <- cause
    return torch.nanmean(gap ** 2)  # <- cause

coarse = torch.randn(8, 1, 4, 4)
fine = F.interpolate(coarse, scale_factor=2, mode="bilinear")
fine[:, :, :3, :2] = float("nan")
downscaler = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.PixelShuffle(2))
# %% fixed setup
def ocean_mse(pred, target):
    sea = ~target.isnan()
    return (pred[sea] - target[sea]).square().mean()

coarse = torch.randn(8, 1, 4, 4)
fine = F.interpolate(coarse, scale_factor=2, mode="bilinear")
fine[:, :, :3, :2] = float("nan")
downscaler = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.PixelShuffle(2))
# %% check
opt = torch.optim.Adam(downscaler.parameters(), lr=0.01)
for epoch in range(5):
    loss = ocean_mse(downscaler(coarse), fine)
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(downscaler.parameters(), 1.0)
    opt.step()
    print(loss.item())
# %% proof
downscaler[0].weight.isnan().any()
