"""A siamese matcher scores pairs one by one; backward says there is no grad_fn."""
# expect: graph-detached
# raises: does not require grad

# %% setup
embed = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 6))
left = torch.randn(12, 8)
same = (torch.arange(12) % 2).float()
right = torch.where(same[:, None].bool(), left + 0.1 * torch.randn(12, 8), torch.randn(12, 8))
opt = torch.optim.Adam(embed.parameters(), lr=0.01)
# %% check
for it in range(10):
    sims = [F.cosine_similarity(embed(a), embed(b), dim=0) for a, b in zip(left, right)]
    sims = torch.tensor(sims)  # <- cause
    loss = F.mse_loss(sims, same)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
for it in range(10):
    sims = [F.cosine_similarity(embed(a), embed(b), dim=0) for a, b in zip(left, right)]
    sims = torch.stack(sims)
    loss = F.mse_loss(sims, same)
    opt.zero_grad()
    loss.backward()
    opt.step()
