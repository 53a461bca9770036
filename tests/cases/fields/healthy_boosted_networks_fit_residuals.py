"""Weak networks are added one at a time; the earlier ones stay as they are."""
# expect: none

# %% setup
x = torch.linspace(-2, 2, 40)[:, None]
y, committee = (2 * x).sin(), []
# %% check
for stage in range(4):
    residual = y - sum((m(x) for m in committee), torch.zeros_like(y)).detach()
    weak = nn.Sequential(nn.Linear(1, 4), nn.Tanh(), nn.Linear(4, 1))
    opt = torch.optim.Adam(weak.parameters(), lr=0.05)
    for step in range(10):
        opt.zero_grad()
        F.mse_loss(weak(x), residual).backward()
        opt.step()
    committee.append(weak)
