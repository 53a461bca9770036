"""Later records hold NaN targets and NaN inputs; both are dealt with before any arithmetic, and empty days skipped."""
# expect: none

# %% setup
inputs = torch.randn(1900, 12, 4)
targets = (inputs @ torch.randn(4, 1)).tanh()
targets[1400:][torch.rand(500, 12, 1) < 0.3] = float("nan")
inputs[1500:][torch.rand(400, 12, 4) < 0.05] = float("nan")
targets[1700:1712] = float("nan")
net = nn.Sequential(nn.Linear(4, 10), nn.Tanh(), nn.Linear(10, 1))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=4e-3)
for xb, yb in zip(inputs, targets):
    guess, known = net(xb.nan_to_num(0.0)), ~yb.isnan()
    if not known.any():
        continue
    opt.zero_grad()
    F.mse_loss(guess[known], yb[known]).backward()
    opt.step()
