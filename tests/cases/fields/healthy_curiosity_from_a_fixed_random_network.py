"""Random network distillation: the target is never trained, and the error doubles as a reward."""
# expect: none

# %% setup
class Curiosity(nn.Module):
    def __init__(self):
        super().__init__()
        self.target, self.guess = (nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 4)) for _ in range(2))

    def forward(self, s):
        with torch.no_grad():
            wanted = self.target(s)
        return (self.guess(s) - wanted).square().mean(1)

rnd, bonuses = Curiosity(), []
opt = torch.optim.Adam(rnd.guess.parameters(), lr=0.01)
# %% check
for s in torch.randn(15, 10, 3):
    error = rnd(s)
    bonuses += error.tolist()
    opt.zero_grad()
    error.mean().backward()
    opt.step()
