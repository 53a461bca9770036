"""A click-through model trains erratically, and its gradient norm climbs within every epoch."""
# expect: missing-zero-grad
# verdict: not-learning

# %% setup
from torch.utils.data import DataLoader, TensorDataset

features = torch.randn(192, 8)
clicked = (features[:, 0] + features[:, 1] > 0).float()
loader = DataLoader(TensorDataset(features, clicked), batch_size=16)
ctr = nn.Linear(8, 1)

def run_epoch(model, opt):
    norms = []
    opt.zero_grad()
    for x, y in loader:
        F.binary_cross_entropy_with_logits(model(x).view(-1), y).backward()
        norms.append(model.weight.grad.norm().item())
        opt.step()
    return norms
# %% fixed setup
from torch.utils.data import DataLoader, TensorDataset

features = torch.randn(192, 8)
clicked = (features[:, 0] + features[:, 1] > 0).float()
loader = DataLoader(TensorDataset(features, clicked), batch_size=16)
ctr = nn.Linear(8, 1)

def run_epoch(model, opt):
    norms = []
    for x, y in loader:
        opt.zero_grad()
        F.binary_cross_entropy_with_logits(model(x).view(-1), y).backward()
        norms.append(model.weight.grad.norm().item())
        opt.step()
    return norms
# %% check
opt = torch.optim.SGD(ctr.parameters(), lr=0.02)
for epoch in range(2):
    norms = run_epoch(ctr, opt)
    print([round(n, 1) for n in norms])
# %% proof
norms[-1] > 1.5
