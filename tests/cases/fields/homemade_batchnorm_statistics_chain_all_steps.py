"""A hand-written normalisation layer trains well, but the process grows with every batch."""
# expect: graph-kept-alive

# %% setup
class Norm(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(n))
        self.register_buffer("centre", torch.zeros(n))

    def forward(self, h):
        if not self.training:
            return (h - self.centre) * self.gain
        mean = h.mean(0)
        self.centre = 0.9 * self.centre + 0.1 * mean  # <- cause
        return (h - mean) * self.gain

net = nn.Sequential(nn.Linear(4, 8, bias=False), Norm(8), nn.Tanh(), nn.Linear(8, 1))
# %% fixed setup
class Norm(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(n))
        self.register_buffer("centre", torch.zeros(n))

    def forward(self, h):
        if not self.training:
            return (h - self.centre) * self.gain
        mean = h.mean(0)
        self.centre = 0.9 * self.centre + 0.1 * mean.detach()
        return (h - mean) * self.gain

net = nn.Sequential(nn.Linear(4, 8, bias=False), Norm(8), nn.Tanh(), nn.Linear(8, 1))
# %% check
opt, losses = torch.optim.SGD(net.parameters(), lr=0.05), []
for x in torch.randn(60, 12, 4):
    opt.zero_grad()
    loss = F.mse_loss(net(x), x[:, :1].sin())
    loss.backward()
    opt.step()
    losses.append(loss.detach())
# %% proof
net[1].centre.grad_fn is not None
