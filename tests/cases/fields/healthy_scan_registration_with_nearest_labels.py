"""An affine registration is trained on intensities, while a label map is warped by nearest neighbour only to report overlap."""
# expect: none

# %% setup
line = torch.linspace(-1, 1, 14)
fixed = torch.exp(-4 * (line[:, None] ** 2 + line ** 2))[None, None]
moving = fixed.roll((2, -1), (2, 3))
# %% check
theta = nn.Parameter(torch.eye(2, 3)[None])
opt = torch.optim.Adam([theta], lr=0.02)
for it in range(15):
    grid = F.affine_grid(theta, fixed.shape, align_corners=False)
    loss = F.mse_loss(F.grid_sample(moving, grid, align_corners=False), fixed)
    labels = F.grid_sample((moving > 0.5).float(), grid, mode="nearest", align_corners=False)
    overlap = (labels.bool() & (fixed > 0.5)).sum().item()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item(), overlap)
