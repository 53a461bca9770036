"""A regression on noise, at a rate that would be fine for a real signal."""
# expect: none
# verdict: not-learning

# %% setup
x, y = torch.randn(1600, 6), torch.randn(1600, 1)
# %% check
net = nn.Sequential(nn.Linear(6, 32), nn.Tanh(), nn.Linear(32, 1))
opt = torch.optim.Adam(net.parameters(), lr=0.03)
for a, b in zip(x.split(16), y.split(16)):
    opt.zero_grad()
    F.mse_loss(net(a), b).backward()
    opt.step()
