"""Going from two hidden layers to three changes nothing in a tabular model's results."""
# expect: unused-parameter
# misses: line

# %% setup
class Table(nn.Module):
    def __init__(self, depth, rates):
        super().__init__()
        self.inp, self.out = nn.Linear(6, 12), nn.Linear(12, 1)
        self.hidden = nn.ModuleList(nn.Linear(12, 12) for _ in range(depth))
        self.rates = rates

    def forward(self, x):
        h = self.inp(x)
        for layer, rate in zip(self.hidden, self.rates):  # <- cause
            h = F.dropout(F.silu(layer(h)), rate, self.training)
        return self.out(h)

model = Table(depth=3, rates=[0.1, 0.1])  # <- cause
# %% fixed setup
class Table(nn.Module):
    def __init__(self, depth, rates):
        super().__init__()
        self.inp, self.out = nn.Linear(6, 12), nn.Linear(12, 1)
        self.hidden = nn.ModuleList(nn.Linear(12, 12) for _ in range(depth))
        self.rates = rates

    def forward(self, x):
        h = self.inp(x)
        for layer, rate in zip(self.hidden, self.rates):
            h = F.dropout(F.silu(layer(h)), rate, self.training)
        return self.out(h)

model = Table(depth=3, rates=[0.1, 0.1, 0.1])
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for x in torch.randn(12, 20, 6):
    opt.zero_grad()
    F.smooth_l1_loss(model(x), x[:, :1] * x[:, 1:2]).backward()
    opt.step()
# %% proof
model.hidden[2].weight.grad is None
