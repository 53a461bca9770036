"""A knowledge-graph model mines negatives without a graph and renormalises its entities between steps."""
# expect: none

# %% setup
entity, relation = nn.Embedding(25, 8), nn.Embedding(4, 8)
head, rel, tail = torch.randint(25, (40,)), torch.randint(4, (40,)), torch.randint(25, (40,))
# %% check
opt = torch.optim.SGD([entity.weight, relation.weight], lr=0.1)
for epoch in range(10):
    entity.weight.data = F.normalize(entity.weight.data, dim=1)
    query = entity(head) + relation(rel)
    gaps = torch.cdist(query.detach(), entity.weight.detach())
    gaps[torch.arange(40), tail] = float("inf")
    loss = F.triplet_margin_loss(query, entity(tail), entity(gaps.argmin(1)))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
