"""Three sensors are fused with learned trust scores, which stay exactly equal."""
# expect: zero-gradient

# %% setup
class Fuse(nn.Module):
    def __init__(self):
        super().__init__()
        self.trust = nn.Parameter(torch.zeros(3, 1))
        self.normalise = nn.Softmax(dim=-1)  # <- cause
        self.out = nn.Linear(5, 2)

    def forward(self, readings):
        mixed = (readings * self.normalise(self.trust)).sum(1)  # <- cause
        return self.out(mixed).log_softmax(-1)

net, readings = Fuse(), torch.randn(32, 3, 5)
# %% fixed setup
class Fuse(nn.Module):
    def __init__(self):
        super().__init__()
        self.trust = nn.Parameter(torch.zeros(3, 1))
        self.normalise = nn.Softmax(dim=0)
        self.out = nn.Linear(5, 2)

    def forward(self, readings):
        mixed = (readings * self.normalise(self.trust)).sum(1)
        return self.out(mixed).log_softmax(-1)

net, readings = Fuse(), torch.randn(32, 3, 5)
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for step in range(12):
    opt.zero_grad()
    F.nll_loss(net(readings), (readings[:, 0, 0] > 0).long()).backward()
    opt.step()
# %% proof
not net.trust.any()
