"""I standardised my table and the loss is NaN from the first epoch."""
# expect: non-finite-loss | nan-gradient

# %% setup
raw = torch.randn(80, 6) * 4 + 10
raw[:, 3] = 1.0  # every house in this sample has one kitchen
price = (raw[:, :1] - 10) / 4
X = (raw - raw.mean(0)) / raw.std(0)  # <- cause
model = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 1))
# %% check
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(25):
    pred = model(X)  # <- cause
    loss = F.mse_loss(pred, price)
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
raw = torch.randn(80, 6) * 4 + 10
raw[:, 3] = 1.0  # every house in this sample has one kitchen
price = (raw[:, :1] - 10) / 4
X = (raw - raw.mean(0)) / (raw.std(0) + 1e-6)
model = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 1))
# %% proof
not torch.isfinite(loss).item()
