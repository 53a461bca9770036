"""Under a one-cycle schedule the loss explodes a third of the way in."""
# expect: learning-rate-too-high

# %% setup
x = torch.randn(256, 8)
y = torch.sin(x[:, :1]) + x[:, 1:2]
# %% check
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
cycle = torch.optim.lr_scheduler.OneCycleLR(opt, max_lr=3.0, total_steps=96)  # <- cause
for epoch in range(12):
    for a, b in zip(x.split(32), y.split(32)):
        opt.zero_grad()
        F.mse_loss(net(a), b).backward()
        opt.step()
        cycle.step()
# %% fixed check
net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
cycle = torch.optim.lr_scheduler.OneCycleLR(opt, max_lr=0.05, total_steps=96)
for epoch in range(12):
    for a, b in zip(x.split(32), y.split(32)):
        opt.zero_grad()
        F.mse_loss(net(a), b).backward()
        opt.step()
        cycle.step()
# %% proof
not F.mse_loss(net(x), y) < 0.4
