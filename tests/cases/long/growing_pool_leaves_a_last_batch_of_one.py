"""Active learning adds a few assays per round; every round is fine until one of them turns all weights into NaN."""
# expect: nan-gradient
# needs: saved tensors

# %% setup
compounds = torch.randn(400, 6)
potency = torch.tanh(compounds @ torch.randn(6)) + 0.1 * torch.randn(400)
net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 1))

def objective(guess, truth):
    error = guess - truth
    spread = (error - error.mean()).square().sum() / (len(error) - 1)  # <- cause
    return error.abs().mean() + 0.5 * spread
# %% check
opt = torch.optim.Adam(net.parameters(), lr=2e-3)
known = 130
for round_number in range(12):
    for epoch in range(26):
        for rows in torch.randperm(known).split(32):
            loss = objective(net(compounds[rows])[:, 0], potency[rows])
            opt.zero_grad()
            loss.backward()
            opt.step()
    with torch.no_grad():
        print(known, F.mse_loss(net(compounds[300:])[:, 0], potency[300:]).item())
    known += 7
# %% fixed check
opt = torch.optim.Adam(net.parameters(), lr=2e-3)
known = 130
for round_number in range(12):
    for epoch in range(26):
        for rows in torch.randperm(known).split(32):
            if len(rows) < 2:
                continue
            loss = objective(net(compounds[rows])[:, 0], potency[rows])
            opt.zero_grad()
            loss.backward()
            opt.step()
    with torch.no_grad():
        print(known, F.mse_loss(net(compounds[300:])[:, 0], potency[300:]).item())
    known += 7
# %% proof
net[0].weight.isnan().any()
