"""Only one layer at a time requires grad, while a single optimizer holds them all."""
# expect: none

# %% setup
net, x = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1)), torch.randn(24, 4)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
# %% check
for turn in range(6):
    net.requires_grad_(False)
    net[2 * (turn % 3)].requires_grad_(True)
    for _ in range(4):
        opt.zero_grad()
        F.mse_loss(net(x), x[:, :1] * x[:, 1:2]).backward()
        opt.step()
net.requires_grad_(True)
