"""Labels on a map are pushed apart until none overlap; the penalty then stays at exactly zero."""
# expect: none

# %% setup
spots = (0.3 * torch.randn(5, 2)).requires_grad_()
i, j = torch.triu_indices(5, 5, 1)
opt = torch.optim.Adam([spots], lr=0.08)
# %% check
for step in range(60):
    overlap = (0.6 - (spots[i] - spots[j]).norm(dim=1)).relu().sum()
    opt.zero_grad()
    overlap.backward()
    opt.step()
print(overlap.item())
