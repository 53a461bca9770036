"""The last 400 steps use a sharpness-aware second pass; the very first of those passes fails."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
net = nn.Sequential(nn.Linear(6, 10), nn.Tanh(), nn.Linear(10, 3))
params = list(net.parameters())

def decay():
    return 1e-3 * (net[0].weight.square().sum() + net[2].weight.square().sum())

@torch.no_grad()
def shift(moves, sign):
    for p, move in zip(params, moves):
        p.add_(move, alpha=sign)
# %% check
opt = torch.optim.SGD(params, lr=0.1)
for step in range(1800):
    rows = torch.randint(250, (20,))
    penalty = decay()  # <- cause
    opt.zero_grad()
    (F.cross_entropy(net(x[rows]), y[rows]) + penalty).backward()
    if step >= 1400:
        norm = torch.cat([p.grad.flatten() for p in params]).norm()
        moves = [0.05 * p.grad / (norm + 1e-12) for p in params]
        shift(moves, 1)
        opt.zero_grad()
        (F.cross_entropy(net(x[rows]), y[rows]) + penalty).backward()
        shift(moves, -1)
    opt.step()
# %% fixed check
opt = torch.optim.SGD(params, lr=0.1)
for step in range(1800):
    rows = torch.randint(250, (20,))
    penalty = decay()
    opt.zero_grad()
    (F.cross_entropy(net(x[rows]), y[rows]) + penalty).backward()
    if step >= 1400:
        norm = torch.cat([p.grad.flatten() for p in params]).norm()
        moves = [0.05 * p.grad / (norm + 1e-12) for p in params]
        shift(moves, 1)
        opt.zero_grad()
        penalty = decay()
        (F.cross_entropy(net(x[rows]), y[rows]) + penalty).backward()
        shift(moves, -1)
    opt.step()
