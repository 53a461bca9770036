"""Velocity Verlet takes forces from autograd at each step and advances the atoms in place without a graph."""
# expect: none

# %% setup
def energy(pos):
    r = torch.pdist(pos)
    return 4 * (r ** -12 - r ** -6).sum()

def forces(pos):
    with torch.enable_grad():
        probe = pos.detach().requires_grad_()
        return -torch.autograd.grad(energy(probe), probe)[0]
# %% check
pos = 1.15 * torch.cartesian_prod(*[torch.arange(2.0)] * 3)
vel, trace = 0.1 * torch.randn(8, 3), []
with torch.no_grad():
    f = forces(pos)
    for step in range(40):
        vel += 0.0025 * f
        pos += 0.005 * vel
        f = forces(pos)
        vel += 0.0025 * f
        trace.append(energy(pos) + 0.5 * vel.square().sum())
print("drift", (trace[-1] - trace[0]).item())
