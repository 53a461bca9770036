"""A ponder cost adds an integer step count, which has no gradient, to a remainder, which has."""
# expect: none

# %% setup
cell, halt, out = nn.GRUCell(3, 6), nn.Linear(6, 1), nn.Linear(6, 1)
opt = torch.optim.Adam(nn.ModuleList([cell, halt, out]).parameters(), lr=0.01)

def ponder(x):
    h, spent, mix = None, 0, 0
    for n in range(1, 7):
        h = cell(x, h)
        p = halt(h).sigmoid()
        if spent + p.item() > 0.99 or n == 6:
            return out(mix + (1 - spent) * h), n + (1 - spent)
        spent, mix = spent + p, mix + p * h
# %% check
for x in torch.randn(14, 3):
    y, cost = ponder(x)
    opt.zero_grad()
    ((y - x.sum()) ** 2 + 0.01 * cost).backward()
    opt.step()
