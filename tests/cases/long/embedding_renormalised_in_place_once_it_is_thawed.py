"""Word vectors are rescaled to unit length after each epoch, which fails only once they are unfrozen."""
# expect: inplace-on-leaf
# raises: a leaf Variable that requires grad

# %% setup
x = torch.randint(30, (250, 5))
y = ((x < 15).sum(1) > 2).long()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

words = nn.Embedding.from_pretrained(torch.randn(30, 8), freeze=True)
head = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))

def unit_rows(table):
    table.weight.div_(table.weight.detach().norm(dim=1, keepdim=True))  # <- cause
# %% fixed setup
x = torch.randint(30, (250, 5))
y = ((x < 15).sum(1) > 2).long()
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

words = nn.Embedding.from_pretrained(torch.randn(30, 8), freeze=True)
head = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))

def unit_rows(table):
    with torch.no_grad():
        table.weight.div_(table.weight.norm(dim=1, keepdim=True))
# %% check
opt = torch.optim.Adam(head.parameters(), lr=5e-3)
for epoch in range(110):
    if epoch == 85:
        words.weight.requires_grad_(True)
        opt.add_param_group({"params": [words.weight], "lr": 1e-3})
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(head(words(xb).mean(1)), yb).backward()
        opt.step()
    unit_rows(words)
