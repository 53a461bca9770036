"""Raising the weight of a demographic-parity penalty has no effect at all on a loan model."""
# expect: non-differentiable-op
# needs: indexing

# %% setup
def accuracy(logit, y):
    return ((logit > 0) == y.bool()).float().mean()

def parity_gap(logit, group):
    approved = (logit.sigmoid() > 0.5).float()  # <- cause
    return (approved[group].mean() - approved[~group].mean()).abs()

def objective(logit, y, group, weight=5.0):
    return F.binary_cross_entropy_with_logits(logit, y) + weight * parity_gap(logit, group)

x = torch.randn(80, 4)
group, repaid = x[:, 0] > 0, (x[:, 0] + x[:, 1] > 0).float()
scorer = nn.Linear(4, 1)
# %% fixed setup
def accuracy(logit, y):
    return ((logit > 0) == y.bool()).float().mean()

def parity_gap(logit, group):
    approved = logit.sigmoid()
    return (approved[group].mean() - approved[~group].mean()).abs()

def objective(logit, y, group, weight=5.0):
    return F.binary_cross_entropy_with_logits(logit, y) + weight * parity_gap(logit, group)

x = torch.randn(80, 4)
group, repaid = x[:, 0] > 0, (x[:, 0] + x[:, 1] > 0).float()
scorer = nn.Linear(4, 1)
# %% check
opt = torch.optim.SGD(scorer.parameters(), lr=0.1)
for epoch in range(10):
    logit = scorer(x)[:, 0]
    opt.zero_grad()
    objective(logit, repaid, group).backward()
    opt.step()
    print(accuracy(logit, repaid))
# %% proof
not parity_gap(logit, group).requires_grad
