"""Sand, silt and clay shares are fitted with a Dirichlet; the likelihood prints fine but cannot be backpropagated."""
# expect: graph-detached
# raises: does not require grad

# %% setup
from torch.distributions import Dirichlet

samples = Dirichlet(torch.FloatTensor([4, 2, 1.5])).sample((60,))
raw = nn.ParameterDict({name: nn.Parameter(torch.tensor(0.5)) for name in ("sand", "silt", "clay")})
# %% check
opt = torch.optim.Adam(raw.values(), lr=0.1)
prior_mean = torch.FloatTensor([0.5, 0.3, 0.2])
for step in range(10):
    sand, silt, clay = (F.softplus(raw[name]) for name in ("sand", "silt", "clay"))
    soil = Dirichlet(torch.FloatTensor([sand, silt, clay]))  # <- cause
    nll = -soil.log_prob(samples).mean() + (soil.mean - prior_mean).square().sum()
    print(step, round(nll.item(), 3))
    opt.zero_grad()
    nll.backward()
    opt.step()
# %% fixed check
opt = torch.optim.Adam(raw.values(), lr=0.1)
prior_mean = torch.FloatTensor([0.5, 0.3, 0.2])
for step in range(10):
    sand, silt, clay = (F.softplus(raw[name]) for name in ("sand", "silt", "clay"))
    soil = Dirichlet(torch.stack([sand, silt, clay]))
    nll = -soil.log_prob(samples).mean() + (soil.mean - prior_mean).square().sum()
    print(step, round(nll.item(), 3))
    opt.zero_grad()
    nll.backward()
    opt.step()
