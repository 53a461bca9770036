"""A small vector field is trained through a Runge-Kutta integrator."""
# expect: none

# %% setup
field = nn.Sequential(nn.Linear(2, 10), nn.Tanh(), nn.Linear(10, 2))
t = torch.arange(1, 9) * 0.2
counts = torch.stack([t.cos(), t.sin()], 1)

def orbit(y, h=0.2):
    for _ in t:
        a = field(y)
        b = field(y + h / 2 * a)
        c = field(y + h / 2 * b)
        y = y + h / 6 * (a + 2 * b + 2 * c + field(y + h * c))
        yield y
# %% check
opt = torch.optim.Adam(field.parameters(), lr=0.02)
for it in range(6):
    opt.zero_grad()
    F.mse_loss(torch.stack(list(orbit(torch.tensor([1.0, 0])))), counts).backward()
    opt.step()
