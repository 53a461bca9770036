"""An enhancer should match a reference photo's brightness histogram; the histogram loss has no grad_fn."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
enhancer = nn.Sequential(nn.Conv2d(1, 1, 3, padding=1), nn.Sigmoid())
night, reference = torch.rand(2, 1, 10, 10) * 0.3, torch.rand(2, 1, 10, 10)
# %% check
def histogram(image, bins=8):
    index = torch.bucketize(image.flatten(), torch.linspace(0, 1, bins + 1)[1:-1])  # <- cause
    counts = torch.bincount(index, minlength=bins).float()
    return counts / counts.sum()

goal = histogram(reference).detach()
opt = torch.optim.Adam(enhancer.parameters(), lr=0.02)
for _ in range(6):
    bright = enhancer(night)
    print("clipped pixels:", (bright > 0.98).sum().item())
    loss = (histogram(bright).cumsum(0) - goal.cumsum(0)).abs().sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
def histogram(image, bins=8):
    centres = (torch.arange(bins) + 0.5) / bins
    counts = torch.exp(-((image.reshape(-1, 1) - centres) * bins) ** 2).sum(0)
    return counts / counts.sum()

goal = histogram(reference).detach()
opt = torch.optim.Adam(enhancer.parameters(), lr=0.02)
for _ in range(6):
    bright = enhancer(night)
    print("clipped pixels:", (bright > 0.98).sum().item())
    loss = (histogram(bright).cumsum(0) - goal.cumsum(0)).abs().sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
