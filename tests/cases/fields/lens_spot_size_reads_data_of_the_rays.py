"""A two-lens relay is optimised for focus with a small penalty on power; the powers just shrink to zero."""
# expect: graph-detached

# %% setup
power = nn.Parameter(torch.tensor([0.4, 0.3]))
heights = torch.linspace(-1, 1, 9)

def trace(y):
    slope = torch.zeros_like(y)
    for p in power:
        slope = slope - p * y
        y = y + 2 * slope
    return y.data  # <- cause
# %% fixed setup
power = nn.Parameter(torch.tensor([0.4, 0.3]))
heights = torch.linspace(-1, 1, 9)

def trace(y):
    slope = torch.zeros_like(y)
    for p in power:
        slope = slope - p * y
        y = y + 2 * slope
    return y
# %% check
opt = torch.optim.SGD([power], lr=0.02)
for it in range(10):
    spot = trace(heights).square().mean()
    opt.zero_grad()
    (spot + 0.01 * power.square().sum()).backward()
    opt.step()
# %% proof
not spot.requires_grad
