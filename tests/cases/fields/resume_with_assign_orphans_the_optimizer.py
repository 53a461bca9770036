"""After resuming from a checkpoint, the loss of a churn model stays where it was saved."""
# expect: not-in-optimizer
# misses: line

# %% setup
class Run:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(5, 12), nn.GELU(), nn.Linear(12, 1))
        self.opt = torch.optim.AdamW(self.net.parameters(), lr=0.01)

    def dump(self):
        return {k: v.clone() for k, v in self.net.state_dict().items()}

    def resume(self, blob):
        self.net.load_state_dict(blob, assign=True)  # <- cause

    def epoch(self, x, y):
        self.net.zero_grad()
        loss = F.binary_cross_entropy_with_logits(self.net(x), y)
        loss.backward()
        self.opt.step()
        return loss.item()

x = torch.randn(40, 5)
y = (x[:, :1] > 0).float()
# %% setup
run = Run()
run.resume(Run().dump())
# %% fixed setup
class Run:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(5, 12), nn.GELU(), nn.Linear(12, 1))
        self.opt = torch.optim.AdamW(self.net.parameters(), lr=0.01)

    def dump(self):
        return {k: v.clone() for k, v in self.net.state_dict().items()}

    def resume(self, blob):
        self.net.load_state_dict(blob)

    def epoch(self, x, y):
        self.net.zero_grad()
        loss = F.binary_cross_entropy_with_logits(self.net(x), y)
        loss.backward()
        self.opt.step()
        return loss.item()

x = torch.randn(40, 5)
y = (x[:, :1] > 0).float()
# %% fixed setup
run = Run()
run.resume(Run().dump())
# %% check
curve = [run.epoch(x, y) for _ in range(10)]
print(curve[0], curve[-1])
# %% proof
curve[0] == curve[-1]
