"""A consistency penalty on each patient's visits works until a batch has a patient who came once."""
# expect: nan-gradient

# %% setup
def within_patient(z, patient):
    spreads = [z[patient == p].var(0).mean() for p in patient.unique()]  # <- cause
    return torch.stack(spreads).nanmean()

embed, head = nn.Linear(5, 4), nn.Linear(4, 1)
ids = [torch.arange(8) // 2] * 5 + [torch.tensor([0, 0, 0, 1, 1, 2, 2, 3])] + [torch.arange(8) // 4]
opt = torch.optim.Adam([*embed.parameters(), *head.parameters()], lr=0.01)
# %% fixed setup
def within_patient(z, patient):
    spreads = [z[patient == p].var(0, correction=0).mean() for p in patient.unique()]
    return torch.stack(spreads).nanmean()

embed, head = nn.Linear(5, 4), nn.Linear(4, 1)
ids = [torch.arange(8) // 2] * 5 + [torch.tensor([0, 0, 0, 1, 1, 2, 2, 3])] + [torch.arange(8) // 4]
opt = torch.optim.Adam([*embed.parameters(), *head.parameters()], lr=0.01)
# %% check
for patient in ids:
    x = torch.randn(8, 5)
    z = embed(x)
    loss = (F.mse_loss(head(z), x[:, :1]) + 1e-8).sqrt() + 0.1 * within_patient(z, patient)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% proof
embed.weight.isnan().any()
