"""Four regressors are stacked and trained under vmap; the modules they were copied from get no gradient."""
# expect: none

# %% setup
import copy
from torch.func import functional_call, stack_module_state, vmap

members = [nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1)) for _ in range(4)]
stacked, _ = stack_module_state(members)
skeleton = copy.deepcopy(members[0]).to("meta")
weather, snowfall = torch.randn(20, 3), torch.randn(20, 1)
# %% check
opt = torch.optim.Adam(stacked.values(), lr=0.02)
for _ in range(6):
    forecasts = vmap(lambda weights: functional_call(skeleton, weights, weather))(stacked)
    opt.zero_grad()
    (forecasts - snowfall).square().mean().backward()
    opt.step()
print(forecasts.detach().std(0).mean().item())
