"""An activation energy is fitted to concentration curves; the first iteration works and the second does not."""
# expect: graph-reused
# raises: second time

# %% setup
class Decay(nn.Module):
    def __init__(self, kelvin):
        super().__init__()
        self.log_a = nn.Parameter(torch.tensor(3.0))
        self.energy = nn.Parameter(torch.tensor(9.0))
        self.rt = 8.314e-3 * kelvin
        self.rate = torch.exp(self.log_a - self.energy / self.rt)  # <- cause

    def forward(self, minutes):
        return torch.exp(-self.rate[:, None] * minutes)

kelvin, minutes = torch.tensor([290.0, 310.0, 330.0]), torch.linspace(0, 4, 12)
measured = torch.exp(-torch.tensor([[0.2], [0.3], [0.42]]) * minutes)
reaction = Decay(kelvin)
# %% fixed setup
class Decay(nn.Module):
    def __init__(self, kelvin):
        super().__init__()
        self.log_a = nn.Parameter(torch.tensor(3.0))
        self.energy = nn.Parameter(torch.tensor(9.0))
        self.rt = 8.314e-3 * kelvin

    @property
    def rate(self):
        return torch.exp(self.log_a - self.energy / self.rt)

    def forward(self, minutes):
        return torch.exp(-self.rate[:, None] * minutes)

kelvin, minutes = torch.tensor([290.0, 310.0, 330.0]), torch.linspace(0, 4, 12)
measured = torch.exp(-torch.tensor([[0.2], [0.3], [0.42]]) * minutes)
reaction = Decay(kelvin)
# %% check
opt = torch.optim.Adam(reaction.parameters(), lr=0.03)
for it in range(15):
    opt.zero_grad()
    residual = reaction(minutes) - measured
    residual.square().sum().backward()
    opt.step()
print(f"Ea = {reaction.energy.item():.2f} kJ/mol")
