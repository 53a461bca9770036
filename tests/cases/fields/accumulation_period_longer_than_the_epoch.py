"""Fine-tuning with gradient accumulation on a small subset gives the same loss in every epoch."""
# expect: step-order | not-in-optimizer

# %% setup
cfg = dict(accumulate=8, batch=10, epochs=8)
def time_to_update(i, n):
    return (i + 1) % cfg["accumulate"] == 0

x = torch.randn(50, 6)
loader = list(zip(x.split(cfg["batch"]), x[:, :2].argmax(1).split(cfg["batch"])))
net = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.AdamW(net.parameters(), lr=0.01)
start = net[0].weight.detach().clone()
# %% fixed setup
cfg = dict(accumulate=8, batch=10, epochs=8)
def time_to_update(i, n):
    return (i + 1) % cfg["accumulate"] == 0 or i + 1 == n

x = torch.randn(50, 6)
loader = list(zip(x.split(cfg["batch"]), x[:, :2].argmax(1).split(cfg["batch"])))
net = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.AdamW(net.parameters(), lr=0.01)
start = net[0].weight.detach().clone()
# %% check
for epoch in range(cfg["epochs"]):
    opt.zero_grad()
    for i, (xb, yb) in enumerate(loader):
        (F.cross_entropy(net(xb), yb) / cfg["accumulate"]).backward()
        if time_to_update(i, len(loader)):
            opt.step()
            opt.zero_grad()
# %% proof
torch.equal(start, net[0].weight)
