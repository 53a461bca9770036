"""An explanation mask over edges is learned for a frozen graph model, against the model's own hard predictions."""
# expect: none

# %% setup
first, second = nn.Linear(4, 8), nn.Linear(8, 3)
for layer in (first, second):
    layer.requires_grad_(False)
nodes, (src, dst) = torch.randn(14, 4), torch.randint(14, (2, 40))

def classify(weight):
    h = first(nodes).relu()
    return second(h.index_add(0, dst, weight[:, None] * h[src]))
# %% check
verdict = classify(torch.ones(40)).argmax(1)
mask = nn.Parameter(0.1 * torch.randn(40))
opt = torch.optim.Adam([mask], lr=0.1)
for it in range(15):
    keep = mask.sigmoid()
    loss = F.cross_entropy(classify(keep)[:3], verdict[:3]) + 0.01 * keep.sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
print((mask > 0).nonzero().flatten().tolist())
