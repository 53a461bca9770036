"""Station records contain NaN for missing days; they are filled or masked before they meet the model's output."""
# expect: none

# %% setup
records = torch.randn(48, 6)
records[torch.rand(48, 6) < 0.2] = float("nan")
net = nn.Sequential(nn.Linear(10, 12), nn.GELU(), nn.Linear(12, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(8):
    past, target = records[:, :5], records[:, 5]
    pred = net(torch.cat([past.nan_to_num(), past.isnan().float()], 1)).squeeze(1)
    known = target.isfinite()
    loss = torch.where(known, pred - target.nan_to_num(), 0.0).square().sum() / known.sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item(), torch.nanmean(pred.detach() - target).item())
