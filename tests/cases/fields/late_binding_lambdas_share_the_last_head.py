"""Three quantile heads should spread out, but all three predictions come from the same numbers."""
# expect: unused-parameter
# misses: line

# %% setup
trunk = nn.Sequential(nn.Linear(3, 10), nn.Tanh())
heads = nn.ModuleList(nn.Linear(10, 1) for _ in range(3))
predictors = {}
for q, head in zip((0.1, 0.5, 0.9), heads):
    predictors[q] = lambda x: head(trunk(x)).squeeze(1)  # <- cause

def pinball(err, q):
    return torch.maximum(q * err, (q - 1) * err).mean()

x = torch.randn(64, 3)
demand = x[:, 0] + torch.randn(64)
# %% fixed setup
trunk = nn.Sequential(nn.Linear(3, 10), nn.Tanh())
heads = nn.ModuleList(nn.Linear(10, 1) for _ in range(3))
predictors = {}
for q, head in zip((0.1, 0.5, 0.9), heads):
    predictors[q] = lambda x, head=head: head(trunk(x)).squeeze(1)

def pinball(err, q):
    return torch.maximum(q * err, (q - 1) * err).mean()

x = torch.randn(64, 3)
demand = x[:, 0] + torch.randn(64)
# %% check
opt = torch.optim.Adam([*trunk.parameters(), *heads.parameters()], lr=0.02)
for step in range(12):
    opt.zero_grad()
    sum(pinball(demand - f(x), q) for q, f in predictors.items()).backward()
    opt.step()
# %% proof
heads[0].weight.grad is None
