"""A smoother with a learned window is sped up with lru_cache; the second batch fails."""
# expect: graph-reused | state-carried-over
# raises: backward through the graph a second time

# %% setup
from functools import lru_cache

class Smoother(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_width = nn.Parameter(torch.zeros(()))

    @lru_cache(maxsize=4)  # <- cause
    def window(self, taps):
        grid = torch.arange(taps) - taps // 2
        return torch.softmax(-(grid / self.log_width.exp()) ** 2, 0).view(1, 1, -1)  # <- cause

    def forward(self, x):
        return F.conv1d(x, self.window(7), padding=3)  # <- cause

smoother = Smoother()
clean = torch.linspace(0, 6, 40).sin().expand(8, 1, 40)
# %% fixed setup
from functools import lru_cache

class Smoother(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_width = nn.Parameter(torch.zeros(()))

    def window(self, taps):
        grid = torch.arange(taps) - taps // 2
        return torch.softmax(-(grid / self.log_width.exp()) ** 2, 0).view(1, 1, -1)

    def forward(self, x):
        return F.conv1d(x, self.window(7), padding=3)

smoother = Smoother()
clean = torch.linspace(0, 6, 40).sin().expand(8, 1, 40)
# %% check
opt = torch.optim.Adam(smoother.parameters(), lr=0.05)
for step in range(6):
    opt.zero_grad()
    F.mse_loss(smoother(clean + 0.3 * torch.randn(8, 1, 40)), clean).backward()
    opt.step()
