"""Multidimensional scaling: the loss is finite once and then everything is NaN."""
# expect: nan-gradient

# %% setup
truth = torch.randn(12, 2)
D = torch.cdist(truth, truth)
points = nn.Parameter(torch.randn(12, 2))
def pairwise(p):
    sq = (p[:, None] - p[None]).pow(2).sum(-1)
    return torch.sqrt(sq)  # <- cause
# %% check
opt = torch.optim.Adam([points], lr=0.05)
for i in range(30):
    opt.zero_grad()
    stress = (pairwise(points) - D).pow(2).mean()
    stress.backward()
    opt.step()
# %% fixed setup
truth = torch.randn(12, 2)
D = torch.cdist(truth, truth)
points = nn.Parameter(torch.randn(12, 2))
def pairwise(p):
    sq = (p[:, None] - p[None]).pow(2).sum(-1)
    return torch.sqrt(sq + 1e-8)
# %% proof
not torch.isfinite(points).all().item()
