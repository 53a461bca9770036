"""A ranker is trained directly on one minus NDCG; backward says the loss has no grad_fn."""
# expect: non-differentiable-op
# raises: does not require grad

# %% setup
def ranking_loss(scores, relevance):
    ideal = (relevance.sort(1, descending=True).values / torch.log2(torch.arange(8.0) + 2)).sum(1)
    order = scores.argsort(1, descending=True)  # <- cause
    ranks = order.argsort(1).float()
    dcg = (relevance / torch.log2(ranks + 2)).sum(1)
    return 1 - (dcg / ideal).mean()

slates = torch.randn(16, 8, 5)
stars = (slates[..., 0] + 2).clamp(1, 4).round()
ranker = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 1, bias=False))
# %% fixed setup
def ranking_loss(scores, relevance):
    ideal = (relevance.sort(1, descending=True).values / torch.log2(torch.arange(8.0) + 2)).sum(1)
    ranks = torch.sigmoid(scores[:, None, :] - scores[:, :, None]).sum(2) - 0.5
    dcg = (relevance / torch.log2(ranks + 2)).sum(1)
    return 1 - (dcg / ideal).mean()

slates = torch.randn(16, 8, 5)
stars = (slates[..., 0] + 2).clamp(1, 4).round()
ranker = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 1, bias=False))
# %% check
opt = torch.optim.Adam(ranker.parameters(), lr=0.01)
for epoch in range(6):
    scores = ranker(slates).squeeze(2)
    top_hit = (scores.argmax(1) == stars.argmax(1)).float().mean()
    loss = ranking_loss(scores, stars)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item(), top_hit.item())
