"""A subclass adds a gate to a working sleep-stage classifier; its results equal the parent's to the last digit."""
# expect: unused-parameter

# %% setup
class Stager(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.stage = nn.Sequential(nn.Linear(10, 12), nn.ReLU()), nn.Linear(12, 5)

    def forward(self, epoch):
        return self.stage(self.features(epoch))

class GatedStager(Stager):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(12, 12)

    def foward(self, epoch):
        hidden = self.features(epoch)
        return self.stage(hidden * self.gate(hidden).sigmoid())

nights = torch.utils.data.TensorDataset(torch.randn(48, 10), torch.randint(5, (48,)))
# %% fixed setup
class Stager(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.stage = nn.Sequential(nn.Linear(10, 12), nn.ReLU()), nn.Linear(12, 5)

    def forward(self, epoch):
        return self.stage(self.features(epoch))

class GatedStager(Stager):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(12, 12)

    def forward(self, epoch):
        hidden = self.features(epoch)
        return self.stage(hidden * self.gate(hidden).sigmoid())

nights = torch.utils.data.TensorDataset(torch.randn(48, 10), torch.randint(5, (48,)))
# %% check
model = GatedStager()
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(2):
    for signal, stage in torch.utils.data.DataLoader(nights, batch_size=12, shuffle=True):
        opt.zero_grad()
        F.cross_entropy(model(signal), stage).backward()
        opt.step()
# %% proof
model.gate.weight.grad is None
