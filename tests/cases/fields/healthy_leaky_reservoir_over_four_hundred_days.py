"""A bucket model forgets its early days, as it should, while its two constants are fitted well."""
# expect: none

# %% setup
rain = torch.rand(400)
def flow(leak, gain):
    level, out = torch.zeros(()), []
    for r in rain:
        level = level * leak.sigmoid() + gain * r
        out.append(level)
    return torch.stack(out)

seen = flow(torch.tensor(0.5), torch.tensor(0.8))
theta = torch.tensor([0.0, 0.5], requires_grad=True)
# %% check
opt = torch.optim.Adam([theta], lr=0.05)
for step in range(4):
    opt.zero_grad()
    F.mse_loss(flow(*theta)[-30:], seen[-30:]).backward()
    opt.step()
