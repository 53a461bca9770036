"""Three stages train the head, then everything, then only the biases, under one optimizer."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 14), nn.Tanh(), nn.Linear(14, 3))
stages = [(30, lambda name: name.startswith("2.")), (58, lambda name: True), (27, lambda name: "bias" in name)]
# %% check
opt = torch.optim.AdamW(net.parameters(), lr=4e-3)
for epochs, wanted in stages:
    for name, p in net.named_parameters():
        p.requires_grad_(wanted(name))
    for _ in range(epochs):
        for xb, yb in batches():
            F.cross_entropy(net(xb), yb).backward()
            opt.step()
            opt.zero_grad()
