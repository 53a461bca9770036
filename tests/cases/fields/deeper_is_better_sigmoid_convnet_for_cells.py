"""A student deepens a LeNet-style network to twelve sigmoid convolutions for blood-cell images; it predicts one class."""
# expect: vanishing-gradient

# %% setup
def stage(cin, cout):
    return nn.Sequential(nn.Conv2d(cin, cout, 3, padding=1), nn.Sigmoid())

net = nn.Sequential(stage(1, 5), *[stage(5, 5) for _ in range(11)], nn.Flatten(), nn.Linear(180, 2))
infected = torch.arange(16) % 2
cells = torch.randn(16, 1, 6, 6) + infected.view(-1, 1, 1, 1)
# %% fixed setup
def stage(cin, cout):
    return nn.Sequential(nn.Conv2d(cin, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU())

net = nn.Sequential(stage(1, 5), *[stage(5, 5) for _ in range(11)], nn.Flatten(), nn.Linear(180, 2))
infected = torch.arange(16) % 2
cells = torch.randn(16, 1, 6, 6) + infected.view(-1, 1, 1, 1)
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for epoch in range(8):
    opt.zero_grad()
    out = net(cells)
    F.cross_entropy(out, infected).backward()
    opt.step()
print(out.argmax(1).tolist())
# %% proof
net[0][0].weight.grad.norm() < 1e-7 * net[-1].weight.grad.norm()
