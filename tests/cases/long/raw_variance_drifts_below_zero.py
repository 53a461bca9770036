"""A noise variance is learned beside a calibration line; it shrinks for over 1,400 steps and then all is NaN."""
# expect: nan-gradient
# needs: saved tensors

# %% setup
x = torch.randn(250, 3)
y = x @ torch.tensor([[0.5], [-0.3], [0.2]]) + 0.002 * torch.randn(250, 1)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

line = nn.Linear(3, 1)
noise = nn.Parameter(torch.tensor(1.8))

def nll(guess, truth):
    sigma = noise.sqrt()  # <- cause
    return (0.5 * ((guess - truth) / sigma).square() + sigma.log()).mean()
# %% fixed setup
x = torch.randn(250, 3)
y = x @ torch.tensor([[0.5], [-0.3], [0.2]]) + 0.002 * torch.randn(250, 1)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

line = nn.Linear(3, 1)
noise = nn.Parameter(torch.tensor(1.8))

def nll(guess, truth):
    sigma = (F.softplus(noise) + 1e-6).sqrt()
    return (0.5 * ((guess - truth) / sigma).square() + sigma.log()).mean()
# %% check
opt = torch.optim.Adam([{"params": line.parameters(), "lr": 5e-3}, {"params": [noise]}], lr=8.5e-4)
losses = []
for epoch in range(125):
    for xb, yb in batches():
        loss = nll(line(xb), yb)
        opt.zero_grad()
        loss.backward()
        opt.step()
        losses.append(loss.item())
print(losses[::200])
# %% proof
noise.isnan() and torch.tensor(losses[:1300]).isfinite().all()
