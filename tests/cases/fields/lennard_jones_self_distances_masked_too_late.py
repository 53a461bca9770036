"""An argon cluster has a finite energy, yet after one relaxation step all of its coordinates are NaN."""
# expect: nan-gradient

# %% setup
def cluster_energy(pos):
    own = torch.eye(len(pos), dtype=torch.bool)
    squared = (pos[:, None] - pos[None]).square().sum(-1)
    r = torch.sqrt(squared)  # <- cause
    r = r.masked_fill(own, 1e3)
    return 2 * (r ** -12 - r ** -6).sum()

lattice = 1.2 * torch.cartesian_prod(*[torch.arange(2.0)] * 3)
# %% fixed setup
def cluster_energy(pos):
    own = torch.eye(len(pos), dtype=torch.bool)
    squared = (pos[:, None] - pos[None]).square().sum(-1)
    r = torch.sqrt(squared.masked_fill(own, 1e6))
    return 2 * (r ** -12 - r ** -6).sum()

lattice = 1.2 * torch.cartesian_prod(*[torch.arange(2.0)] * 3)
# %% check
atoms = (lattice + 0.03 * torch.randn(8, 3)).requires_grad_()
opt = torch.optim.Adam([atoms], lr=0.005)
for step in range(6):
    opt.zero_grad()
    energy = cluster_energy(atoms)
    energy.backward()
    opt.step()
    print(step, energy.item())
# %% proof
atoms.isnan().any()
