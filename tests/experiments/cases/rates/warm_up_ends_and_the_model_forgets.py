"""The loss falls during the warm-up, and is back at chance after it."""
# expect: learning-rate-too-high

# %% setup
group = torch.arange(300) % 5
rows = torch.randn(5, 10)[group] + 0.7 * torch.randn(300, 10)
PEAK_LR = 2.0  # <- cause
# %% check
net = nn.Sequential(nn.Linear(10, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 5))
opt = torch.optim.Adam(net.parameters(), lr=PEAK_LR)  # <- cause
warm = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: min(1, (step + 1) / 30))  # <- cause
for step in range(150):
    pick = torch.randint(300, (32,))
    opt.zero_grad()
    F.cross_entropy(net(rows[pick]), group[pick]).backward()
    opt.step()
    warm.step()
# %% fixed setup
group = torch.arange(300) % 5
rows = torch.randn(5, 10)[group] + 0.7 * torch.randn(300, 10)
PEAK_LR = 0.01
# %% proof
not F.cross_entropy(net(rows), group) < 0.7
