"""A news bandit takes each arm's gradient as an exploration feature and trains only on the arm it played."""
# expect: none

# %% setup
value = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
hidden_taste = torch.randn(4)
precision = torch.ones(sum(p.numel() for p in value.parameters()))

def optimism(article):
    estimate = value(article).squeeze()
    feature = torch.cat([g.flatten() for g in torch.autograd.grad(estimate, list(value.parameters()))])
    return estimate.item() + (feature**2 / precision).sum().sqrt().item(), feature
# %% check
opt = torch.optim.SGD(value.parameters(), lr=0.03)
for visit in range(10):
    articles = torch.randn(3, 4)
    bounds = [optimism(article) for article in articles]
    shown = max(range(3), key=lambda arm: bounds[arm][0])
    precision += bounds[shown][1] ** 2
    opt.zero_grad()
    (value(articles[shown]).squeeze() - torch.tanh(articles[shown] @ hidden_taste)).square().backward()
    opt.step()
