"""Half-precision training lets the GradScaler probe upwards; late on it overflows, skips a step and carries on."""
# expect: none

# %% setup
echoes = torch.randn(300, 6)
seabed = (echoes @ torch.randn(6, 3) + torch.randn(300, 3)).argmax(1)
net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 3))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.03)
scaler = torch.amp.GradScaler("cpu", init_scale=1024.0, growth_interval=170)
skipped = []
for epoch in range(190):
    for rows in torch.randperm(300).split(32):
        opt.zero_grad()
        with torch.autocast("cpu", dtype=torch.float16):
            loss = F.cross_entropy(net(echoes[rows]), seabed[rows])
        scaler.scale(loss).backward()
        scale = scaler.get_scale()
        scaler.step(opt)
        scaler.update()
        if scaler.get_scale() < scale:
            skipped.append(epoch)
print(f"loss {loss.item():.3f}, steps skipped in epochs {skipped}")
