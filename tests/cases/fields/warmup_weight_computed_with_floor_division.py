"""The depth head of a two-task model should be phased in over the run, and never learns."""
# expect: zero-gradient
# verdict: not-learning

# %% setup
class Ramp:
    def __init__(self, length):
        self.length, self.t = length, 0

    def __call__(self, term):
        weight = self.t // self.length  # <- cause
        self.t += 1
        return weight * term  # <- cause

net = nn.ModuleDict(dict(body=nn.Linear(6, 10), label=nn.Linear(10, 3), depth=nn.Linear(10, 1)))
batches = torch.randn(30, 16, 6)
ramp = Ramp(len(batches))
# %% fixed setup
class Ramp:
    def __init__(self, length):
        self.length, self.t = length, 0

    def __call__(self, term):
        weight = (self.t + 1) / self.length
        self.t += 1
        return weight * term

net = nn.ModuleDict(dict(body=nn.Linear(6, 10), label=nn.Linear(10, 3), depth=nn.Linear(10, 1)))
batches = torch.randn(30, 16, 6)
ramp = Ramp(len(batches))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for x in batches:
    h = net.body(x).relu()
    loss = F.cross_entropy(net.label(h), x[:, :3].argmax(1)) + ramp(F.l1_loss(net.depth(h), x[:, 5:]))
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
not net.depth.weight.grad.any()
