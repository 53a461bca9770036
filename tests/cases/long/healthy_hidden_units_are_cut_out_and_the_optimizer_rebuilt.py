"""Structured pruning replaces both layers by narrower ones late in the run, with a new optimizer."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

def narrowed(net, width):
    keep = net[2].weight.detach().norm(dim=0).topk(width).indices
    first, last = nn.Linear(6, width), nn.Linear(width, 3)
    first.weight, first.bias = nn.Parameter(net[0].weight.data[keep]), nn.Parameter(net[0].bias.data[keep])
    last.weight, last.bias = nn.Parameter(net[2].weight.data[:, keep]), net[2].bias
    net[0], net[2] = first, last

net = nn.Sequential(nn.Linear(6, 20), nn.Tanh(), nn.Linear(20, 3))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=4e-3)
for epoch in range(118):
    if epoch in (85, 100):
        narrowed(net, net[0].out_features // 2)
        opt = torch.optim.Adam(net.parameters(), lr=2e-3)
    for xb, yb in batches():
        opt.zero_grad()
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
