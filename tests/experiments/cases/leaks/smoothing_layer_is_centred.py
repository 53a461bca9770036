"""A forecaster three steps ahead smooths its features, and is far better offline than live."""
# expect: target-leak

# %% setup
demand = torch.sin(torch.rand(32, 1, 1) * 6 + torch.arange(23).view(1, -1, 1) / 3) + 0.2 * torch.randn(32, 23, 1)
lift, cell, drop = nn.Linear(1, 8), nn.LSTM(8, 8, batch_first=True), nn.Linear(8, 1)
def forecast(x):
    h = lift(x).transpose(1, 2)
    h = F.avg_pool1d(F.pad(h, (3, 3), mode="replicate"), 7, 1)  # <- cause
    return drop(cell(h.transpose(1, 2))[0])
# %% check
opt = torch.optim.Adam([p for m in (lift, cell, drop) for p in m.parameters()], lr=0.02)
for step in range(60):
    loss = nn.L1Loss()(forecast(demand[:, :-3]), demand[:, 3:])
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed setup
demand = torch.sin(torch.rand(32, 1, 1) * 6 + torch.arange(23).view(1, -1, 1) / 3) + 0.2 * torch.randn(32, 23, 1)
lift, cell, drop = nn.Linear(1, 8), nn.LSTM(8, 8, batch_first=True), nn.Linear(8, 1)
def forecast(x):
    h = lift(x).transpose(1, 2)
    h = F.avg_pool1d(F.pad(h, (6, 0), mode="replicate"), 7, 1)
    return drop(cell(h.transpose(1, 2))[0])
# %% proof
other = demand.clone(); other[:, 11] += 1
not torch.allclose(forecast(demand)[:, 8], forecast(other)[:, 8], atol=1e-5)
