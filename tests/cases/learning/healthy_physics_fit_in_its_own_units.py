"""A decay is fitted to times of up to 500 seconds."""
# expect: none

# %% setup
t = torch.linspace(0, 500, 60)
signal = 2 * torch.exp(-0.01 * t)
# %% check
rate, height = torch.tensor(0.02, requires_grad=True), torch.tensor(1.0, requires_grad=True)
opt = torch.optim.Adam([{"params": [rate], "lr": 3e-4}, {"params": [height], "lr": 0.03}])
for step in range(15):
    loss = (height * torch.exp(-rate * t) - signal).square().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
