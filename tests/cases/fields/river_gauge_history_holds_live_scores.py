"""A streamflow model logs its efficiency score at every step; memory grows for as long as it trains."""
# expect: graph-kept-alive

# %% setup
from collections import defaultdict

class Logbook:
    def __init__(self):
        self.series = defaultdict(list)

    def add(self, **values):
        for name, value in values.items():
            self.series[name].append(value)  # <- cause

def nash_sutcliffe(sim, obs):
    return 1 - (sim - obs).square().sum() / (obs - obs.mean()).square().sum()

runoff = nn.Sequential(nn.Linear(7, 12), nn.Tanh(), nn.Linear(12, 1))
logbook = Logbook()
# %% check
opt = torch.optim.Adam(runoff.parameters(), lr=0.01)
for step in range(50):
    rain = torch.rand(16, 7)
    flow = rain[:, -3:].sum(1, keepdim=True)
    sim = runoff(rain)
    loss = F.mse_loss(sim, flow)
    opt.zero_grad()
    loss.backward()
    opt.step()
    logbook.add(loss=loss.item(), nse=nash_sutcliffe(sim, flow))  # <- cause
# %% fixed check
opt = torch.optim.Adam(runoff.parameters(), lr=0.01)
for step in range(50):
    rain = torch.rand(16, 7)
    flow = rain[:, -3:].sum(1, keepdim=True)
    sim = runoff(rain)
    loss = F.mse_loss(sim, flow)
    opt.zero_grad()
    loss.backward()
    opt.step()
    logbook.add(loss=loss.item(), nse=nash_sutcliffe(sim, flow).item())
# %% proof
torch.is_tensor(logbook.series["nse"][0])
