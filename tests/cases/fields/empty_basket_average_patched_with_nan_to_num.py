"""Customers with empty baskets gave NaN averages, so these are replaced by zero; the embeddings still go NaN."""
# expect: nan-gradient

# %% setup
products, churn_head = nn.Embedding(20, 6), nn.Linear(6, 1)
batch = {"items": torch.randint(1, 20, (10, 4)), "size": torch.tensor([4, 2, 0, 1, 3, 4, 0, 2, 1, 3])}
churned = torch.randint(2, (10, 1)).float()
# %% check
def basket_vector(batch):
    present = (torch.arange(4) < batch["size"][:, None]).float()[..., None]
    total = (products(batch["items"]) * present).sum(1)
    average = total / present.sum(1)  # <- cause
    return torch.nan_to_num(average, nan=0.0)

opt = torch.optim.SGD([products.weight, *churn_head.parameters()], lr=0.1)
for _ in range(5):
    loss = F.binary_cross_entropy_with_logits(churn_head(basket_vector(batch) / 2), churned)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 4))
# %% fixed check
def basket_vector(batch):
    present = (torch.arange(4) < batch["size"][:, None]).float()[..., None]
    total = (products(batch["items"]) * present).sum(1)
    average = total / present.sum(1).clamp(min=1)
    return torch.nan_to_num(average, nan=0.0)

opt = torch.optim.SGD([products.weight, *churn_head.parameters()], lr=0.1)
for _ in range(5):
    loss = F.binary_cross_entropy_with_logits(churn_head(basket_vector(batch) / 2), churned)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(round(loss.item(), 4))
# %% proof
bool(products.weight.isnan().any())
