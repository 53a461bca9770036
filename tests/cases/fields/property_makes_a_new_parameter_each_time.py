"""A thermal model keeps its conductance positive through a property; the conductance is never fitted."""
# expect: graph-detached | unused-parameter | not-in-optimizer

# %% setup
class Room(nn.Module):
    def __init__(self):
        super().__init__()
        self.raw, self.heating = nn.Parameter(torch.tensor(-2.0)), nn.Parameter(torch.tensor(0.1))

    @property
    def conductance(self):
        return nn.Parameter(F.softplus(self.raw))  # <- cause

    def forward(self, inside, outside):
        return inside + self.conductance * (outside - inside) + self.heating

room, inside, outside = Room(), 2 + torch.randn(30), torch.randn(30)
later = inside + 0.4 * (outside - inside) + 0.5
# %% fixed setup
class Room(nn.Module):
    def __init__(self):
        super().__init__()
        self.raw, self.heating = nn.Parameter(torch.tensor(-2.0)), nn.Parameter(torch.tensor(0.1))

    @property
    def conductance(self):
        return F.softplus(self.raw)

    def forward(self, inside, outside):
        return inside + self.conductance * (outside - inside) + self.heating

room, inside, outside = Room(), 2 + torch.randn(30), torch.randn(30)
later = inside + 0.4 * (outside - inside) + 0.5
# %% check
opt = torch.optim.Adam(room.parameters(), lr=0.05)
for i in range(12):
    opt.zero_grad()
    F.mse_loss(room(inside, outside), later).backward()
    opt.step()
# %% proof
room.raw.grad is None
