"""Measured slopes are added to the loss for the last 450 steps; the slope term is logged but has no effect."""
# expect: missing-create-graph

# %% setup
grid = torch.linspace(-2, 2, 120)[:, None]
height, slope = (2 * grid).sin(), 2 * (2 * grid).cos()
surface = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
# %% check
opt = torch.optim.Adam(surface.parameters(), lr=1e-2)
for step in range(1850):
    rows = torch.randint(120, (24,))
    where = grid[rows].requires_grad_(step >= 1400)
    guess = surface(where)
    loss = F.mse_loss(guess, height[rows])
    if step >= 1400:
        (tilt,) = torch.autograd.grad(guess.sum(), where, retain_graph=True)  # <- cause
        slope_loss = F.mse_loss(tilt, slope[rows])
        loss = loss + 0.3 * slope_loss
    opt.zero_grad()
    loss.backward()
    opt.step()
print(f"slope error {slope_loss.item():.4f}")
# %% fixed check
opt = torch.optim.Adam(surface.parameters(), lr=1e-2)
for step in range(1850):
    rows = torch.randint(120, (24,))
    where = grid[rows].requires_grad_(step >= 1400)
    guess = surface(where)
    loss = F.mse_loss(guess, height[rows])
    if step >= 1400:
        (tilt,) = torch.autograd.grad(guess.sum(), where, create_graph=True)
        slope_loss = F.mse_loss(tilt, slope[rows])
        loss = loss + 0.3 * slope_loss
    opt.zero_grad()
    loss.backward()
    opt.step()
print(f"slope error {slope_loss.item():.4f}")
# %% proof
not slope_loss.requires_grad
