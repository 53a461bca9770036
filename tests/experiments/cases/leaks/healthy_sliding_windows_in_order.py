"""Each row's target is in the next row's window, and batch norm pools the rows."""
# expect: none

# %% setup
series = torch.sin(torch.arange(80) / 4) + 0.05 * torch.randn(80)
net = nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 1))
def batch_loss():
    rows = series.unfold(0, 7, 1)
    return F.mse_loss(net(rows[:, :-1]), rows[:, -1:])
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.01)
for step in range(40):
    loss = batch_loss()
    opt.zero_grad()
    loss.backward()
    opt.step()
