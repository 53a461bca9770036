"""A depth profile is fitted on a coarse grid and then on a finer one; the fine stage cannot build its optimizer."""
# expect: non-leaf-grad
# raises: can't optimize a non-leaf Tensor
# needs: --trace all

# %% setup
depth = torch.rand(700)
salinity = torch.sin(9 * depth) + 0.3 * torch.sin(31 * depth) + 0.05 * torch.randn(700)

def read(grid, at):
    position = at * (len(grid) - 1)
    left = position.long().clamp(max=len(grid) - 2)
    return torch.lerp(grid[left], grid[left + 1], position - left)
# %% check
grid = torch.zeros(9, requires_grad=True)
for size, epochs in [(9, 100), (33, 60)]:
    if size != len(grid):
        grid = F.interpolate(grid[None, None], size=size, mode="linear", align_corners=True)[0, 0]  # <- cause
    opt = torch.optim.Adam([grid], lr=0.01)
    schedule = torch.optim.lr_scheduler.ExponentialLR(opt, 0.98)
    for epoch in range(epochs):
        for rows in torch.randperm(700).split(48):
            loss = F.mse_loss(read(grid, depth[rows]), salinity[rows]) + 1e-3 * grid.diff().square().mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
        schedule.step()
    print(f"{size} knots: {loss.item():.4f}")
# %% fixed check
grid = torch.zeros(9, requires_grad=True)
for size, epochs in [(9, 100), (33, 60)]:
    if size != len(grid):
        grid = F.interpolate(grid.detach()[None, None], size=size, mode="linear", align_corners=True)[0, 0]
        grid = grid.clone().requires_grad_()
    opt = torch.optim.Adam([grid], lr=0.01)
    schedule = torch.optim.lr_scheduler.ExponentialLR(opt, 0.98)
    for epoch in range(epochs):
        for rows in torch.randperm(700).split(48):
            loss = F.mse_loss(read(grid, depth[rows]), salinity[rows]) + 1e-3 * grid.diff().square().mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
        schedule.step()
    print(f"{size} knots: {loss.item():.4f}")
