"""A class is withdrawn late: its rows are dropped and its logit is masked with minus infinity."""
# expect: none

# %% setup
x = torch.randn(310, 6)
y = (x @ torch.randn(6, 4) + 0.5 * torch.randn(310, 4)).argmax(1)
(x, x_val), (y, y_val) = x.split(250), y.split(250)
def batches(size=16):
    for rows in torch.randperm(len(x)).split(size):
        yield x[rows], y[rows]

net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4))
# %% check
opt, retired = torch.optim.Adam(net.parameters(), lr=3e-3), torch.zeros(4, dtype=torch.bool)
for epoch in range(122):
    if epoch == 87:
        retired = torch.arange(4) == 2
        x, y = x[y != 2], y[y != 2]
    for xb, yb in batches():
        logits = net(xb)
        logits.masked_fill_(retired, float("-inf"))
        opt.zero_grad()
        F.cross_entropy(logits, yb).backward()
        opt.step()
