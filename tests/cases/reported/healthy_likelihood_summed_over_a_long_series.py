"""The gradient is large because a narrow Gaussian likelihood is summed over many values, and Adam does not mind."""
# expect: none

# %% setup
times = torch.linspace(-2, 2, 200)[None, :, None].repeat(32, 1, 1)
series = 6 + torch.cat([times.sin(), times.cos()], 2)
decoder = nn.Sequential(nn.Linear(1, 20), nn.ReLU(), nn.Linear(20, 2))
opt = torch.optim.Adam(decoder.parameters(), lr=0.01)
# %% check
for step in range(10):
    squares = (series - decoder(times)) ** 2
    log_density = -0.5 * (squares / 0.09 + 1)
    opt.zero_grad()
    (-log_density.sum(-1).sum(-1)).mean().backward()
    opt.step()
