"""A recursive network composes expression trees of different shapes, one backward per tree."""
# expect: none

# %% setup
leaf, join, read = nn.Embedding(5, 6), nn.Linear(12, 6), nn.Linear(6, 1)
trees = [((1, 2), 3.0), ((0, (4, 1)), 5.0), (3, 3.0), (((2, 2), (1, 0)), 5.0)]

def encode(t):
    return leaf.weight[t] if isinstance(t, int) else join(torch.cat([encode(c) for c in t])).tanh()
# %% check
opt = torch.optim.Adam(nn.ModuleList([leaf, join, read]).parameters(), lr=0.02)
for epoch in range(6):
    for tree, total in trees:
        ((read(encode(tree)) - total) ** 2 / len(trees)).backward()
    opt.step()
    opt.zero_grad()
