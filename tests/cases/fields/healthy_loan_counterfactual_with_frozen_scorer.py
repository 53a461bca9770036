"""The applicant's features are optimised against a frozen scorer; age may not change."""
# expect: none

# %% setup
scorer = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).requires_grad_(False)
applicant, changeable = torch.randn(4), torch.tensor([0.0, 1, 1, 1])
change = torch.zeros(4, requires_grad=True)
# %% check
opt = torch.optim.Adam([change], lr=0.05)
for it in range(15):
    opt.zero_grad()
    (F.softplus(-scorer(applicant + changeable * change)).sum() + 0.01 * change.abs().sum()).backward()
    opt.step()
