"""A low-rank adapter is folded into the frozen base late; the new pair restarts with one factor at zero."""
# expect: none

# %% setup
x = torch.randn(310, 8)
y = (x @ torch.randn(8, 4) / 2).tanh() + 0.1 * torch.randn(310, 4)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

base = nn.Linear(8, 4).requires_grad_(False)

def fresh_adapter():
    down, up = nn.Parameter(torch.randn(2, 8) / 3), nn.Parameter(torch.zeros(4, 2))
    return down, up, torch.optim.Adam([down, up], lr=5e-3)
# %% check
down, up, opt = fresh_adapter()
for epoch in range(118):
    if epoch in (84, 101):
        base.weight += (up @ down).detach()
        down, up, opt = fresh_adapter()
    for xb, yb in batches():
        opt.zero_grad()
        F.mse_loss((base(xb) + xb @ down.T @ up.T).tanh(), yb).backward()
        opt.step()
