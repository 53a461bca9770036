"""The last epochs accumulate two batches per update with a GradScaler; validation loss is frozen from then on."""
# expect: step-order

# %% setup
pulses = torch.randn(440, 8)
particle = (pulses @ torch.randn(8, 3) + torch.randn(440, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.02)
scaler = torch.amp.GradScaler("cpu", init_scale=256.0)

def plain_epoch(batches):
    for rows in batches:
        opt.zero_grad()
        scaler.scale(F.cross_entropy(net(pulses[rows]), particle[rows])).backward()
        scaler.step(opt)
        scaler.update()

def accumulating_epoch(batches, every=2):
    opt.zero_grad()
    for index, rows in enumerate(batches, 1):
        scaler.scale(F.cross_entropy(net(pulses[rows]), particle[rows]) / every).backward()
        if index % every == 0:
            scaler.unscale_(opt)
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            opt.zero_grad()  # <- cause
            scaler.step(opt)
            scaler.update()
# %% fixed setup
pulses = torch.randn(440, 8)
particle = (pulses @ torch.randn(8, 3) + torch.randn(440, 3)).argmax(1)
net = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.02)
scaler = torch.amp.GradScaler("cpu", init_scale=256.0)

def plain_epoch(batches):
    for rows in batches:
        opt.zero_grad()
        scaler.scale(F.cross_entropy(net(pulses[rows]), particle[rows])).backward()
        scaler.step(opt)
        scaler.update()

def accumulating_epoch(batches, every=2):
    opt.zero_grad()
    for index, rows in enumerate(batches, 1):
        scaler.scale(F.cross_entropy(net(pulses[rows]), particle[rows]) / every).backward()
        if index % every == 0:
            scaler.unscale_(opt)
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            scaler.step(opt)
            scaler.update()
            opt.zero_grad()
# %% check
for epoch in range(155):
    batches = torch.randperm(370).split(32)
    if epoch < 110:
        plain_epoch(batches)
        before = net[0].weight.detach().clone()
    else:
        accumulating_epoch(batches)
    if epoch % 15 == 4:
        with torch.no_grad():
            print(f"epoch {epoch}: {F.cross_entropy(net(pulses[370:]), particle[370:]).item():.5f}")
# %% proof
torch.equal(before, net[0].weight)
