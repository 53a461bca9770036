"""The first steps of each rollout run without a graph on purpose, and only the last one is trained."""
# expect: none

# %% setup
stepper = nn.Sequential(nn.Conv1d(1, 6, 3, padding=1, padding_mode="circular"), nn.GELU(), nn.Conv1d(6, 1, 1))
fields = torch.randn(8, 1, 16)
# %% check
opt = torch.optim.Adam(stepper.parameters(), lr=0.01)
for it in range(9):
    lead, u = 1 + it % 3, fields
    for k in range(lead):
        with torch.set_grad_enabled(k == lead - 1):
            u = u + stepper(u)
    loss = F.mse_loss(u, fields.roll(lead, -1))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
