"""Late windows start with a no-grad burn-in, and the learned initial state is frozen from then on."""
# expect: none

# %% setup
wave = (0.3 * torch.arange(200.0)[:, None] + 6 * torch.rand(1, 4)).sin()[..., None]
core, out, start = nn.RNN(1, 8), nn.Linear(8, 1), nn.Parameter(torch.zeros(1, 1, 8))
# %% check
opt = torch.optim.SGD([start, *core.parameters(), *out.parameters()], lr=0.05)
for step in range(1750):
    at = 8 + step * 7 % 180
    if step == 1380:
        start.requires_grad_(False)
    state = start.repeat(1, 4, 1)
    if step >= 1380:
        with torch.no_grad():
            state = core(wave[at - 8:at], state)[1]
    opt.zero_grad()
    F.mse_loss(out(core(wave[at:at + 4], state)[0]), wave[at + 1:at + 5]).backward()
    opt.step()
