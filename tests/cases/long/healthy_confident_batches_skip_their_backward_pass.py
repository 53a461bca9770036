"""To save work, late batches whose loss is already small are scored and then skipped."""
# expect: none

# %% setup
x = torch.randn(310, 5)
y = (x @ torch.randn(5, 2) + 0.5 * torch.randn(310, 2)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 2))
# %% check
opt, skipped = torch.optim.Adam(net.parameters(), lr=6e-3), 0
for epoch in range(150):
    for xb, yb in batches():
        opt.zero_grad()
        loss = F.cross_entropy(net(xb), yb)
        if epoch >= 95 and loss.item() < 0.04:
            skipped += 1
            continue
        loss.backward()
        opt.step()
print("skipped", skipped)
