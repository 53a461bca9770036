"""A surrogate is fitted, then frozen, and a recipe is tuned through it inside box limits."""
# expect: none

# %% setup
x = 2 * torch.rand(250, 3) - 1
y = -(x - 0.3).square().sum(1, keepdim=True)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

surrogate = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 1))
# %% check
opt = torch.optim.Adam(surrogate.parameters(), lr=1e-2)
for epoch in range(90):
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss(surrogate(xb), yb).backward()
        opt.step()
surrogate.requires_grad_(False)
recipe = x[y.argmin()].clone().requires_grad_()
search = torch.optim.Adam([recipe], lr=0.02)
for _ in range(450):
    search.zero_grad()
    surrogate(recipe).neg().backward()
    search.step()
    with torch.no_grad():
        recipe.clamp_(-1, 0.2)
print(recipe.tolist())
