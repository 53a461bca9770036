"""A few-shot learner was given retain_graph=True to silence one error, and now shows another."""
# expect: graph-reused | state-carried-over
# raises: modified by an inplace operation

# %% setup
class FewShot:
    def __init__(self, support):
        self.net = nn.Sequential(nn.Linear(6, 10), nn.ReLU(), nn.Linear(10, 4))
        self.support = support
        self.prototypes = self.net(support).mean(1)  # <- cause

    def loss(self, query, label):
        gaps = (self.net(query)[:, None] - self.prototypes).square().sum(2)
        return F.cross_entropy(-gaps, label)
# %% fixed setup
class FewShot:
    def __init__(self, support):
        self.net = nn.Sequential(nn.Linear(6, 10), nn.ReLU(), nn.Linear(10, 4))
        self.support = support

    def loss(self, query, label):
        self.prototypes = self.net(self.support).mean(1)
        gaps = (self.net(query)[:, None] - self.prototypes).square().sum(2)
        return F.cross_entropy(-gaps, label)
# %% check
learner = FewShot(torch.randn(3, 5, 6))
opt = torch.optim.Adam(learner.net.parameters(), lr=0.01)
for episode in range(5):
    opt.zero_grad()
    learner.loss(torch.randn(9, 6), torch.arange(9) % 3).backward(retain_graph=True)
    opt.step()
