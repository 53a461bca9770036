"""A heteroscedastic model warms up on squared error, then uses the Gaussian likelihood, with far larger gradients."""
# expect: none

# %% setup
dose = 2 * torch.rand(420, 2) - 1
response = dose[:, :1] * 0.8 + (0.02 + 0.03 * dose[:, 1:].abs()) * torch.randn(420, 1)
trunk, mean_head, spread_head = nn.Sequential(nn.Linear(2, 12), nn.Tanh()), nn.Linear(12, 1), nn.Linear(12, 1)
# %% check
opt = torch.optim.Adam([*trunk.parameters(), *mean_head.parameters(), *spread_head.parameters()], lr=4e-3)
for epoch in range(145):
    for rows in torch.randperm(420).split(32):
        features = trunk(dose[rows])
        if epoch < 95:
            loss = F.mse_loss(mean_head(features), response[rows])
        else:
            variance = F.softplus(spread_head(features.detach())).square() + 1e-5
            loss = F.gaussian_nll_loss(mean_head(features), response[rows], variance)
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 29 == 28:
        print(f"epoch {epoch}: {loss.item():.4f}")
