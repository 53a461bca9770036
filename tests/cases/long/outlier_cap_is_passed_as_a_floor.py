"""Large errors should be capped once the fit is good; from that epoch the loss reads exactly 2.0 and nothing learns."""
# expect: zero-gradient

# %% setup
x = torch.randn(310, 4)
y = (x @ torch.randn(4, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

def objective(guess, truth, cap):
    errors = (guess - truth).square()
    if cap is not None:
        errors = errors.clamp(cap)  # <- cause
    return errors.mean()

net = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1))
# %% fixed setup
x = torch.randn(310, 4)
y = (x @ torch.randn(4, 1) / 2).tanh() + 0.1 * torch.randn(310, 1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

def objective(guess, truth, cap):
    errors = (guess - truth).square()
    if cap is not None:
        errors = errors.clamp(max=cap)
    return errors.mean()

net = nn.Sequential(nn.Linear(4, 12), nn.Tanh(), nn.Linear(12, 1))
# %% check
opt = torch.optim.RMSprop(net.parameters(), lr=2e-3)
curve = []
for epoch in range(118):
    total = 0.0
    for xb, yb in batches():
        loss = objective(net(xb), yb, 2.0 if epoch >= 90 else None)
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item() * len(xb)
    curve.append(total / len(x))
print([round(v, 3) for v in curve[::13]])
# %% proof
all(p.grad.abs().sum() == 0 for p in net.parameters())
