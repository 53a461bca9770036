"""Adam on the head hands over to SGD on the whole network; the validation loss drops, then climbs again."""
# expect: missing-zero-grad

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 10), nn.Tanh(), nn.Linear(10, 3))
net[0].requires_grad_(False)
adam = torch.optim.Adam(net[2].parameters(), lr=5e-3)
# %% check
opt = adam
for epoch in range(112):
    if epoch == 88:
        net.requires_grad_(True)
        opt = torch.optim.SGD(net.parameters(), lr=0.05)
    for xb, yb in batches():
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
        adam.zero_grad()
    if epoch % 8 == 7:
        with torch.no_grad():
            print(epoch, round(F.cross_entropy(net(x_val), y_val).item(), 3))
# %% fixed check
opt = adam
for epoch in range(112):
    if epoch == 88:
        net.requires_grad_(True)
        opt = torch.optim.SGD(net.parameters(), lr=0.05)
    for xb, yb in batches():
        F.cross_entropy(net(xb), yb).backward()
        opt.step()
        opt.zero_grad()
    if epoch % 8 == 7:
        with torch.no_grad():
            print(epoch, round(F.cross_entropy(net(x_val), y_val).item(), 3))
# %% proof
net[0].weight.grad is not None
