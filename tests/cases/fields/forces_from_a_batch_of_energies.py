"""Forces worked for a single molecule; with a batch of conformers autograd.grad raises."""
# expect: non-scalar-backward
# raises: scalar outputs

# %% setup
class Potential(nn.Module):
    def __init__(self):
        super().__init__()
        self.pair = nn.Sequential(nn.Linear(1, 12), nn.SiLU(), nn.Linear(12, 1, bias=False))

    def forward(self, pos):
        i, j = torch.triu_indices(4, 4, 1)
        r = (pos[:, i] - pos[:, j]).norm(dim=2, keepdim=True)
        energy = self.pair(r).sum((1, 2))  # <- cause
        forces = -torch.autograd.grad(energy, pos, create_graph=True)[0]  # <- cause
        return energy, forces

conformers, dft_e, dft_f = torch.randn(12, 4, 3), torch.randn(12), torch.randn(12, 4, 3)
potential = Potential()
print(potential(conformers[:1].clone().requires_grad_())[1].shape)
# %% fixed setup
class Potential(nn.Module):
    def __init__(self):
        super().__init__()
        self.pair = nn.Sequential(nn.Linear(1, 12), nn.SiLU(), nn.Linear(12, 1, bias=False))

    def forward(self, pos):
        i, j = torch.triu_indices(4, 4, 1)
        r = (pos[:, i] - pos[:, j]).norm(dim=2, keepdim=True)
        energy = self.pair(r).sum((1, 2))
        forces = -torch.autograd.grad(energy.sum(), pos, create_graph=True)[0]
        return energy, forces

conformers, dft_e, dft_f = torch.randn(12, 4, 3), torch.randn(12), torch.randn(12, 4, 3)
potential = Potential()
print(potential(conformers[:1].clone().requires_grad_())[1].shape)
# %% check
opt = torch.optim.Adam(potential.parameters(), lr=0.005)
for rows in torch.arange(12).split(4):
    energy, forces = potential(conformers[rows].requires_grad_())
    loss = F.mse_loss(energy, dft_e[rows]) + 10 * F.mse_loss(forces, dft_f[rows])
    opt.zero_grad()
    loss.backward()
    opt.step()
