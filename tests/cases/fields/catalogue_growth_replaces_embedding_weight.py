"""New products are appended to an embedding table and training goes on; no product vector changes after that."""
# expect: not-in-optimizer

# %% setup
items, basket_head = nn.Embedding(12, 6), nn.Linear(6, 1)
opt = torch.optim.Adam([*items.parameters(), *basket_head.parameters()], lr=0.02)

def add_products(table, count):
    start = table.weight.data.mean(0).expand(count, -1)
    table.weight = nn.Parameter(torch.cat([table.weight.data, start]))
    table.num_embeddings += count
# %% setup
add_products(items, 4)
before = items.weight.detach().clone()
baskets, returned = torch.randint(16, (48, 3)), torch.rand(48, 1).round()
# %% fixed setup
items, basket_head = nn.Embedding(12, 6), nn.Linear(6, 1)
opt = torch.optim.Adam([*items.parameters(), *basket_head.parameters()], lr=0.02)

def add_products(table, count):
    start = table.weight.data.mean(0).expand(count, -1)
    table.weight = nn.Parameter(torch.cat([table.weight.data, start]))
    table.num_embeddings += count
# %% fixed setup
add_products(items, 4)
opt = torch.optim.Adam([*items.parameters(), *basket_head.parameters()], lr=0.02)
before = items.weight.detach().clone()
baskets, returned = torch.randint(16, (48, 3)), torch.rand(48, 1).round()
# %% check
for ids, y in zip(baskets.split(8), returned.split(8)):
    opt.zero_grad()
    loss = F.binary_cross_entropy_with_logits(basket_head(items(ids).sum(1)), y)
    loss.backward()
    opt.step()
    print(loss.item())
# %% proof
torch.equal(before, items.weight)
