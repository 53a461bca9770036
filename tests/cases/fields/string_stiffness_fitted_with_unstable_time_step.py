"""A string's stiffness is fitted through a wave solver; with longer rollouts the gradient grows astronomically."""
# expect: exploding-gradient | learning-rate-too-high

# %% setup
place = torch.linspace(0, 1, 16)
pluck = torch.minimum(place, 1 - place) + 0.01 * torch.randn(16)

def simulate(stiffness, steps, dt):
    shape, speed = pluck, torch.zeros(16)
    for _ in range(steps):
        speed = speed + dt * stiffness * (shape.roll(1) - 2 * shape + shape.roll(-1))
        shape = shape + dt * speed
    return shape
# %% check
stiffness = torch.tensor(1.0, requires_grad=True)
opt, norms = torch.optim.Adam([stiffness], lr=0.005), []
dt = 1.2
for steps in range(2, 18):
    recorded = simulate(0.5, steps, dt)
    loss = F.mse_loss(simulate(stiffness, steps, dt), recorded)
    opt.zero_grad()
    loss.backward()
    norms.append(stiffness.grad.abs().item())
    opt.step()
print([f"{norm:.1e}" for norm in norms[::3]])
# %% fixed check
stiffness = torch.tensor(1.0, requires_grad=True)
opt, norms = torch.optim.Adam([stiffness], lr=0.005), []
dt = 0.3
for steps in range(2, 18):
    recorded = simulate(0.5, steps, dt)
    loss = F.mse_loss(simulate(stiffness, steps, dt), recorded)
    opt.zero_grad()
    loss.backward()
    norms.append(stiffness.grad.abs().item())
    opt.step()
print([f"{norm:.1e}" for norm in norms[::3]])
# %% proof
norms[-1] > 1e6
