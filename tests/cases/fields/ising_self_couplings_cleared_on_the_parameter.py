"""Couplings between neurons are fitted by pseudo-likelihood with no self-coupling; clearing the diagonal raises."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
spikes = torch.randint(2, (60, 5)).float()
# %% check
class Ising(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.coupling, self.field = nn.Parameter(torch.empty(units, units)), nn.Parameter(torch.zeros(units))
        self.coupling.data.normal_(0, 0.1)

    def forward(self, states):
        self.coupling.diagonal().zero_()  # <- cause
        return states @ self.coupling + self.field

ising = Ising(5)
opt = torch.optim.Adam(ising.parameters(), lr=0.05)
for _ in range(6):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(ising(2 * spikes - 1), spikes).backward()
    opt.step()
# %% fixed check
class Ising(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.coupling, self.field = nn.Parameter(torch.empty(units, units)), nn.Parameter(torch.zeros(units))
        self.coupling.data.normal_(0, 0.1)

    def forward(self, states):
        return states @ (self.coupling * (1 - torch.eye(len(self.field)))) + self.field

ising = Ising(5)
opt = torch.optim.Adam(ising.parameters(), lr=0.05)
for _ in range(6):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(ising(2 * spikes - 1), spikes).backward()
    opt.step()
