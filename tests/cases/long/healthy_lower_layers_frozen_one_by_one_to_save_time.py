"""Layers are frozen from the bottom up as their own schedules end, while they stay in the optimizer."""
# expect: none

# %% setup
grains = torch.randn(410, 8)
mineral = (grains @ torch.randn(8, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 12), nn.Tanh(), nn.Linear(12, 12), nn.Tanh(), nn.Linear(12, 3))
# %% check
layers, ends = [net[0], net[2], net[4]], [1300, 1700, 2080]
opt = torch.optim.SGD([{"params": layer.parameters()} for layer in layers], lr=0.03, momentum=0.9)
schedule = torch.optim.lr_scheduler.LambdaLR(opt, [lambda s, end=end: max(0.0, 1 - s / end) for end in ends])
step = 0
for epoch in range(160):
    for rows in torch.randperm(410).split(32):
        for layer, end in zip(layers, ends):
            if step == end:
                layer.requires_grad_(False)
        loss = F.cross_entropy(net(grains[rows]), mineral[rows], label_smoothing=0.05)
        opt.zero_grad()
        loss.backward()
        opt.step()
        schedule.step()
        step += 1
print(f"{loss.item():.3f}")
