"""A Gaussian steering policy is cloned from a driver; its mean learns, while its spread is one constant everywhere."""
# expect: zero-gradient

# %% setup
from dataclasses import dataclass

@dataclass
class Limits:
    high: float
    low: float

road = torch.randn(48, 5)
steering = 0.5 * road[:, :1] + 0.2 * torch.randn(48, 1)
mean_net, spread_net = nn.Linear(5, 1), nn.Linear(5, 1)
# %% check
limits = Limits(-5.0, 0.5)  # <- cause

def policy(road):
    log_std = spread_net(road).clamp(limits.low, limits.high)  # <- cause
    return torch.distributions.Normal(mean_net(road.clamp(-3, 3)), log_std.exp())

opt = torch.optim.Adam([*mean_net.parameters(), *spread_net.parameters()], lr=0.02)
for _ in range(10):
    opt.zero_grad()
    (-policy(road).log_prob(steering).mean()).backward()
    opt.step()
print(policy(road).stddev.detach().unique()[:3])
# %% fixed check
limits = Limits(low=-5.0, high=2.0)

def policy(road):
    log_std = spread_net(road).clamp(limits.low, limits.high)
    return torch.distributions.Normal(mean_net(road.clamp(-3, 3)), log_std.exp())

opt = torch.optim.Adam([*mean_net.parameters(), *spread_net.parameters()], lr=0.02)
for _ in range(10):
    opt.zero_grad()
    (-policy(road).log_prob(steering).mean()).backward()
    opt.step()
print(policy(road).stddev.detach().unique()[:3])
# %% proof
not spread_net.weight.grad.any()
