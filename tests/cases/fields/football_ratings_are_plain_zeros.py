"""Bradley-Terry strengths for six teams are fitted to a season of results."""
# expect: nothing-requires-grad
# raises: does not require grad
# needs: indexing

# %% setup
home, away = torch.triu_indices(6, 6, 1)
home_won = (torch.rand(15) < 0.6).float()
# %% check
strength = torch.zeros(6)  # <- cause
opt = torch.optim.Adam([strength], lr=0.1)
for it in range(10):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(strength[home] - strength[away], home_won).backward()
    opt.step()
# %% fixed check
strength = torch.zeros(6, requires_grad=True)
opt = torch.optim.Adam([strength], lr=0.1)
for it in range(10):
    opt.zero_grad()
    F.binary_cross_entropy_with_logits(strength[home] - strength[away], home_won).backward()
    opt.step()
