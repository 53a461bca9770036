"""Sharpness-aware training runs backward twice per step, nudging the weights in place between the passes."""
# expect: none

# %% setup
net = nn.Sequential(nn.Linear(6, 10), nn.GELU(), nn.Linear(10, 2))
x = torch.randn(32, 6)
y = (x[:, 0] > 0).long()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(8):
    F.cross_entropy(net(x), y).backward()
    with torch.no_grad():
        size = torch.stack([p.grad.norm() for p in net.parameters()]).norm()
        nudges = [0.05 * p.grad / size for p in net.parameters()]
        for p, nudge in zip(net.parameters(), nudges):
            p.add_(nudge)
    opt.zero_grad()
    F.cross_entropy(net(x), y).backward()
    with torch.no_grad():
        for p, nudge in zip(net.parameters(), nudges):
            p.sub_(nudge)
    opt.step()
    opt.zero_grad()
