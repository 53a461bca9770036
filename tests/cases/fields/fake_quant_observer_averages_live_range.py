"""A hand-written fake-quantiser tracks a moving activation range; the second batch fails in backward."""
# expect: state-carried-over
# raises: second time

# %% setup
class FakeQuant(nn.Module):
    def __init__(self, bits=4):
        super().__init__()
        self.levels = 2 ** (bits - 1) - 1
        self.register_buffer("peak", torch.tensor(1.0))

    def forward(self, x):
        if self.training:
            self.peak = 0.9 * self.peak + 0.1 * x.abs().max()  # <- cause
        step = self.peak / self.levels
        scaled = (x / step).clamp(-self.levels, self.levels)
        return (scaled + (scaled.round() - scaled).detach()) * step

net = nn.Sequential(nn.Linear(8, 10), FakeQuant(), nn.ReLU(), nn.Linear(10, 3))
# %% fixed setup
class FakeQuant(nn.Module):
    def __init__(self, bits=4):
        super().__init__()
        self.levels = 2 ** (bits - 1) - 1
        self.register_buffer("peak", torch.tensor(1.0))

    def forward(self, x):
        if self.training:
            self.peak = 0.9 * self.peak + 0.1 * x.detach().abs().max()
        step = self.peak / self.levels
        scaled = (x / step).clamp(-self.levels, self.levels)
        return (scaled + (scaled.round() - scaled).detach()) * step

net = nn.Sequential(nn.Linear(8, 10), FakeQuant(), nn.ReLU(), nn.Linear(10, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.05)
for batch in range(6):
    x = torch.randn(16, 8)
    loss = F.cross_entropy(net(x), x[:, :3].argmax(1))
    opt.zero_grad()
    loss.backward()
    opt.step()
