"""Once the training loss reaches the flood level it hovers there, with ascent and descent steps alternating."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 3) + 0.5 * torch.randn(310, 3)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 3))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=2e-3)
for epoch in range(112):
    level = 0.3 if epoch >= 85 else 0.0
    for xb, yb in batches():
        loss = F.cross_entropy(net(xb), yb)
        opt.zero_grad()
        ((loss - level).abs() + level).backward()
        opt.step()
