"""Whale-call embeddings train well for many epochs, and crash just when the loss gets really small."""
# expect: nothing-requires-grad | graph-detached
# raises: does not require grad
# needs: --trace all

# %% setup
whale = torch.arange(600) % 6
calls = torch.randn(6, 12)[whale] + 0.4 * torch.randn(600, 12)
embed = nn.Sequential(nn.Linear(12, 16), nn.Tanh(), nn.Linear(16, 6))

def mined_loss(points, names, margin=1.0):
    distance = (points[:, None] - points).square().sum(-1)
    same = names[:, None] == names
    gap = (distance * same).amax(1) - distance.masked_fill(same, 1e4).amin(1) + margin
    hard = gap[gap > 0]
    if len(hard) == 0:
        return torch.tensor(0.0)  # <- cause
    return hard.mean()
# %% fixed setup
whale = torch.arange(600) % 6
calls = torch.randn(6, 12)[whale] + 0.4 * torch.randn(600, 12)
embed = nn.Sequential(nn.Linear(12, 16), nn.Tanh(), nn.Linear(16, 6))

def mined_loss(points, names, margin=1.0):
    distance = (points[:, None] - points).square().sum(-1)
    same = names[:, None] == names
    gap = (distance * same).amax(1) - distance.masked_fill(same, 1e4).amin(1) + margin
    hard = gap[gap > 0]
    if len(hard) == 0:
        return None
    return hard.mean()
# %% check
opt = torch.optim.Adam(embed.parameters(), lr=4.5e-5)
for epoch in range(220):
    for rows in torch.randperm(600).split(52):
        loss = mined_loss(embed(calls[rows]), whale[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
        latest = loss.item()
    if epoch % 20 == 0:
        print(f"epoch {epoch}: {latest:.3f}")
# %% fixed check
opt = torch.optim.Adam(embed.parameters(), lr=4.5e-5)
for epoch in range(220):
    for rows in torch.randperm(600).split(52):
        loss = mined_loss(embed(calls[rows]), whale[rows])
        if loss is None:
            continue
        opt.zero_grad()
        loss.backward()
        opt.step()
        latest = loss.item()
    if epoch % 20 == 0:
        print(f"epoch {epoch}: {latest:.3f}")
