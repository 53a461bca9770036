"""A late shard holds a few NaN readings; the loop sees the non-finite loss, drops those batches and continues."""
# expect: none

# %% setup
rule = torch.randn(5, 1)
shards = []
for number in range(12):
    wind = torch.randn(2600, 5)
    shards.append((wind, torch.tanh(wind @ rule) + 0.1 * torch.randn(2600, 1)))
shards[9][0][[40, 900, 2100], 2] = float("nan")
net = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=3e-3)
dropped = 0
for wind, power in shards:
    for x, y in zip(wind.split(16), power.split(16)):
        opt.zero_grad()
        loss = F.mse_loss(net(x), y)
        if not loss.isfinite():
            dropped += 1
            continue
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0, error_if_nonfinite=True)
        opt.step()
print(f"loss {loss.item():.4f}, dropped {dropped} batches")
