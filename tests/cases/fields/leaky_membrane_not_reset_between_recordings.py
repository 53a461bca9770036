"""A leaky-integrator network classifies event-camera clips; the first batch trains and the second raises."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
class Leaky(nn.Module):
    def __init__(self, decay=0.8):
        super().__init__()
        self.decay, self.potential = decay, 0.0

    def forward(self, current):
        self.potential = self.decay * self.potential + current  # <- cause
        self.rate = (self.potential.detach() > 1).float().mean()
        return torch.sigmoid(4 * (self.potential - 1))

net = nn.Sequential(nn.Linear(6, 10), Leaky(), nn.Linear(10, 3))
clips = [(torch.rand(5, 8, 6), torch.randint(3, (8,))) for _ in range(4)]
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for events, gesture in clips:
    votes = torch.stack([net(frame) for frame in events]).mean(0)
    opt.zero_grad()
    F.cross_entropy(votes, gesture).backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for events, gesture in clips:
    net[1].potential = 0.0
    votes = torch.stack([net(frame) for frame in events]).mean(0)
    opt.zero_grad()
    F.cross_entropy(votes, gesture).backward()
    opt.step()
