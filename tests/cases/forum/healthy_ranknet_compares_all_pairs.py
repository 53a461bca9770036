"""A pairwise ranking loss broadcasts a column of scores against a row on purpose."""
# expect: none

# %% setup
docs = torch.randn(30, 5)
relevance = docs[:, 0] + 0.5 * docs[:, 1]
ranker = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 1, bias=False))
# %% check
opt = torch.optim.Adam(ranker.parameters(), lr=0.02)
better = relevance[:, None] > relevance
for step in range(40):
    s = ranker(docs)
    loss = F.softplus(-(s - s.squeeze(1)))[better].mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
