"""A star's mass is fitted through a symplectic orbit integrator; backward complains about an in-place operation."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
def pull(position, mass):
    return -mass * position / position.norm() ** 3

def integrate(mass, steps=15, dt=0.05):
    position, velocity = torch.tensor([1.0, 0.0]), torch.tensor([0.0, 1.0])
    clock, path = torch.zeros(()), []
    for _ in range(steps):
        velocity += dt * pull(position, mass)
        position += dt * velocity  # <- cause
        clock += dt
        path.append(position.clone())
    return torch.stack(path)

astrometry = integrate(torch.tensor(1.2))
# %% fixed setup
def pull(position, mass):
    return -mass * position / position.norm() ** 3

def integrate(mass, steps=15, dt=0.05):
    position, velocity = torch.tensor([1.0, 0.0]), torch.tensor([0.0, 1.0])
    clock, path = torch.zeros(()), []
    for _ in range(steps):
        velocity += dt * pull(position, mass)
        position = position + dt * velocity
        clock += dt
        path.append(position.clone())
    return torch.stack(path)

astrometry = integrate(torch.tensor(1.2))
# %% check
mass = torch.tensor(0.8, requires_grad=True)
opt = torch.optim.Adam([mass], lr=0.05)
for it in range(8):
    opt.zero_grad()
    F.mse_loss(integrate(mass), astrometry).backward()
    opt.step()
print(mass.item())
