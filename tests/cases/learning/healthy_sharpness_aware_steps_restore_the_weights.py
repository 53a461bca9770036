"""Each step climbs, takes a gradient there, goes back and descends."""
# expect: none

# %% setup
y = torch.arange(192) % 4
X = torch.randn(4, 8)[y] + 0.5 * torch.randn(192, 8)
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 4))
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(12):
    opt.zero_grad()
    F.cross_entropy(net(X), y).backward()
    saved = [p.detach().clone() for p in net.parameters()]
    with torch.no_grad():
        for p in net.parameters():
            p += 0.05 * p.grad
    opt.zero_grad()
    F.cross_entropy(net(X), y).backward()
    with torch.no_grad():
        for p, old in zip(net.parameters(), saved):
            p.copy_(old)
    opt.step()
