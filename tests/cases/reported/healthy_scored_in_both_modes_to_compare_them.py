"""A lesson on batch norm scores the same weights in train mode and in eval mode, to show the difference."""
# expect: none

# %% setup
centres = 2 * torch.randn(3, 8)
kinds = torch.arange(300) % 3
points = centres[kinds] + torch.randn(300, 8)
net = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3))

@torch.no_grad()
def accuracy(training):
    net.train(training)
    return (net(points[240:]).argmax(1) == kinds[240:]).float().mean().item()
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for x, y in [*zip(points[:240].split(24), kinds[:240].split(24))] * 3:
    opt.zero_grad()
    F.cross_entropy(net(x), y).backward()
    opt.step()
print(accuracy(training=True))
print(accuracy(training=False))
