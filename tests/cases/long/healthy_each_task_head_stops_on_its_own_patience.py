"""Two heads share a trunk; each is frozen at its best weights once its own validation error stalls."""
# expect: none

# %% setup
import copy

x = torch.randn(310, 6)
y = (x @ torch.randn(6, 2) / 2).tanh() + 0.1 * torch.randn(310, 2)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

trunk, heads = nn.Linear(6, 10), nn.ModuleList(nn.Linear(10, 1) for _ in range(2))
# %% check
opt = torch.optim.SGD([*trunk.parameters(), *heads.parameters()], lr=0.05)
best, stale, kept, done = [9.0, 9.0], [0, 0], [None, None], set()
for epoch in range(115):
    for xb, yb in batches():
        code = trunk(xb).tanh()
        opt.zero_grad()
        sum(F.mse_loss(head(code)[:, 0], yb[:, k]) for k, head in enumerate(heads)).backward()
        opt.step()
    with torch.no_grad():
        for k in sorted({0, 1} - done):
            error = F.mse_loss(heads[k](trunk(x_val).tanh())[:, 0], y_val[:, k]).item()
            stale[k] += 1
            if error < best[k] - 1e-4:
                best[k], stale[k], kept[k] = error, 0, copy.deepcopy(heads[k].state_dict())
            if epoch >= 85 and stale[k] > 5 + 20 * k:
                heads[k].load_state_dict(kept[k])
                heads[k].requires_grad_(False)
                done.add(k)
